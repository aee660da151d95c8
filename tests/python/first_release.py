"""The proto of release 0.1.0, for tests that imitate its server."""

from pathlib import Path

from google.protobuf import descriptor_pb2, descriptor_pool


def descriptors() -> descriptor_pool.DescriptorPool:
    pool = descriptor_pool.DescriptorPool()
    image = Path(__file__).with_name("proto-0.1.0.binpb").read_bytes()
    for file in descriptor_pb2.FileDescriptorSet.FromString(image).file:
        pool.Add(file)
    return pool
