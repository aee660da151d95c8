"""The messages of the warpset.v1 protocol, written by generate_proto.py."""
