# Workers and the web app: Temporal, PostgreSQL, SearXNG and the collector are yours to name below.
#   kubectl create secret generic nightdesk --from-env-file=FILE    # NIGHTDESK_DATABASE_URL, NIGHTDESK_API_TOKEN, keys
#   kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - workers.yaml
  - serve.yaml
  - prune.yaml
images:
  - name: nightdesk
    newName: registry.example.org/nightdesk
    newTag: 0.1.0
configMapGenerator:
  - name: nightdesk
    literals:
      - TEMPORAL_ADDRESS=temporal-frontend.temporal:7233
      - SEARXNG_URL=http://searxng:8080
      - OTEL_EXPORTER_OTLP_ENDPOINT=http://collector:4318
      - NIGHTDESK_WORKER__DRAIN=60
      - NIGHTDESK_SERVE__HOSTS=nightdesk-web
