# Untested: `docker compose config` accepts this file, but its containers have not been run.
# The passwords are for a laptop, and every port is on loopback.
#
#   docker compose up -d --wait                    Postgres
#   docker compose --profile redis up -d --wait    Postgres and Redis
#
# Above each service is its line for .env. All but Postgres need an extra of the same name, such
# as `make install EXTRAS=redis`.

x-often: &often { interval: 5s, timeout: 10s, retries: 30 }

services:
  # DATABASE_URL=postgresql://recollect:recollect@127.0.0.1:5432/recollect
  # VECTOR_INDEX=pgvector (optional)
  postgres:
    image: pgvector/pgvector:pg18
    environment:
      POSTGRES_USER: recollect
      POSTGRES_PASSWORD: recollect
    ports: ["127.0.0.1:5432:5432"]
    volumes: ["postgres:/var/lib/postgresql"]
    healthcheck:
      <<: *often
      test: pg_isready -h 127.0.0.1 -U recollect

  # AUTH_JWT_SECRET=32 or more random characters; this service refuses to start without sign-in.
  # It reads .env too. In there, name another service as its host: redis://redis:6379/0.
  recollect:
    profiles: [serve]
    build:
      context: .
      args:
        EXTRAS: ${EXTRAS:-} # such as mysql,redis
    env_file:
      - { path: .env, required: false }
    environment:
      AUTH_JWT_SECRET: ${AUTH_JWT_SECRET:-}
      DATABASE_URL: postgresql://recollect:recollect@postgres:5432/recollect
      DATA_DIR: /data
    depends_on:
      postgres: { condition: service_healthy }
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["recollect:/data"]
    stop_grace_period: 2m # lets turns finish

  # DATABASE_URL=mysql://recollect:recollect@127.0.0.1:3306/recollect
  mysql:
    profiles: [mysql]
    image: mysql:9.5 # 9.6 breaks the set-up of langgraph-checkpoint-mysql
    environment:
      MYSQL_DATABASE: recollect
      MYSQL_USER: recollect
      MYSQL_PASSWORD: recollect
      MYSQL_RANDOM_ROOT_PASSWORD: "yes"
    ports: ["127.0.0.1:3306:3306"]
    volumes: ["mysql:/var/lib/mysql"]
    healthcheck:
      <<: *often
      test: mysqladmin ping -h 127.0.0.1 -urecollect -precollect

  # DATABASE_URL=redis://127.0.0.1:6379/0 for everything, or STORE_URL for the store alone
  # CACHE_URL=redis://127.0.0.1:6379/1 as a cache
  redis:
    profiles: [redis]
    image: redis:8
    command: redis-server --appendonly yes
    ports: ["127.0.0.1:6379:6379"]
    volumes: ["redis:/data"]
    healthcheck:
      <<: *often
      test: redis-cli ping | grep -q PONG

  # VECTOR_INDEX=chroma:http://127.0.0.1:8001
  chroma:
    profiles: [chroma]
    image: chromadb/chroma:1.5.9
    environment:
      ANONYMIZED_TELEMETRY: "False"
    ports: ["127.0.0.1:8001:8000"]
    volumes: ["chroma:/data"]
    healthcheck:
      <<: *often
      test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/8000"]

  # VECTOR_INDEX=milvus:http://127.0.0.1:19530
  milvus:
    profiles: [milvus]
    image: milvusdb/milvus:v2.6.4
    command: milvus run standalone
    security_opt: ["seccomp:unconfined"] # as in Milvus's own start script
    environment:
      DEPLOY_MODE: STANDALONE
      ETCD_USE_EMBED: "true"
      ETCD_DATA_DIR: /var/lib/milvus/etcd
      COMMON_STORAGETYPE: local
    ports: ["127.0.0.1:19530:19530"]
    volumes: ["milvus:/var/lib/milvus"]
    healthcheck:
      <<: *often
      test: curl -f http://127.0.0.1:9091/healthz

  # GRAPH_URL=bolt://neo4j:recollect@127.0.0.1:7687
  neo4j:
    profiles: [neo4j]
    image: neo4j:5.26
    environment:
      NEO4J_AUTH: neo4j/recollect
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_server_bolt_telemetry_enabled: "false"
      NEO4J_client_allow__telemetry: "false"
    ports: ["127.0.0.1:7687:7687", "127.0.0.1:7474:7474"]
    volumes: ["neo4j:/data"]
    healthcheck:
      <<: *often
      test: cypher-shell -u neo4j -p recollect "RETURN 1"

volumes:
  postgres:
  recollect:
  mysql:
  redis:
  chroma:
  milvus:
  neo4j:
