# The other settings and their defaults are in launch/cluster/settings.py.
# A site's own file starts with `defaults: [kubernetes]`.
launcher: kubernetes
