apiVersion: v2
name: warpset
description: A GPU array server for set algebra, keyed reductions and filters, over gRPC
type: application
version: 0.2.0
appVersion: 0.2.0
# For the sleep action in a preStop hook.
kubeVersion: ">=1.30.0-0"
