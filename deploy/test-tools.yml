# What tests/deploy runs. It is apart from environment.yml, which every build pays for.
name: warpset-deploy-tools
channels:
  - conda-forge
dependencies:
  - bubblewrap=0.11
  - docker-compose=5.5
  - etcd=3.4.16
  - kubernetes-client=1.34.3
  - kubernetes-helm=4.2.0
  - kubernetes-server=1.34.3
