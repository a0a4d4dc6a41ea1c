"""What a training run needs of memory and disk, worked out from its config and its models' sizes."""
