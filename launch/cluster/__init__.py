"""`sparring launch`: jobs for Slurm and Kubernetes, and what runs on their nodes."""
