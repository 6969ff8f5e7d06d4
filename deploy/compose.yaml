# Redis, a Ray head and any number of workers on one Docker host. docs/guides/deploy.md has the commands.
name: qarena

x-node: &node
  image: qarena
  pull_policy: never
  shm_size: 512m
  restart: unless-stopped
  secrets: [ray_token, redis_password]
  environment:
    QARENA_REDIS: redis://redis:6379
    QARENA_REDIS_PASSWORD_FILE: /run/secrets/redis_password
    RAY_AUTH_MODE: token
    RAY_AUTH_TOKEN_PATH: /run/secrets/ray_token

services:
  redis:
    image: redis:7.4
    user: redis
    restart: unless-stopped
    secrets: [redis_password]
    # The settings come on standard input, so that the password is in no process's arguments.
    # Checkpoints are the durable copy, so Redis saves nothing.
    command:
      - sh
      - -c
      - |
        exec redis-server - <<END
        requirepass "$$(cat /run/secrets/redis_password)"
        maxmemory-policy noeviction
        save ""
        END
    healthcheck:
      test: [CMD-SHELL, 'REDISCLI_AUTH="$$(cat /run/secrets/redis_password)" redis-cli ping | grep -q PONG']
      interval: 5s

  head:
    <<: *node
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    # With no CPUs of its own, the head holds only coordinators, and with them the checkpoints.
    command: >-
      ray start --head --block --port=6380 --num-cpus=0 --include-dashboard=false --object-store-memory=200000000
    volumes: [runs:/runs]
    depends_on:
      redis: {condition: service_healthy}
    healthcheck:
      test: [CMD, bash, -c, ': > /dev/tcp/head/6380']
      interval: 5s
      start_period: 60s

  worker:
    <<: *node
    command: ray start --block --address=head:6380 --num-cpus=${WORKER_CPUS:-2} --object-store-memory=200000000
    depends_on:
      head: {condition: service_healthy}
    deploy:
      replicas: 2

volumes:
  runs:

secrets:
  ray_token: {environment: RAY_AUTH_TOKEN}
  redis_password: {environment: QARENA_REDIS_PASSWORD}
