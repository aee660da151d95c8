# Gives the server a card:  docker compose -f compose.yaml -f compose.gpu.yaml up
services:
  warpset:
    environment:
      WARPSET_BACKEND: cuda
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]
