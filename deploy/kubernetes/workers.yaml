apiVersion: apps/v1
kind: Deployment
metadata:
  name: nightdesk-io
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: nightdesk, app.kubernetes.io/component: io}
  template:
    metadata:
      labels: {app.kubernetes.io/name: nightdesk, app.kubernetes.io/component: io}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9464"}
    spec:
      terminationGracePeriodSeconds: 75 # longer than NIGHTDESK_WORKER__DRAIN
      automountServiceAccountToken: false
      # Otherwise a Service with a name such as nightdesk-model or temporal would add variables that read as settings.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      volumes:
        - {name: home, emptyDir: {}}
        - {name: models, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
      containers:
        - name: worker
          image: nightdesk
          args: [worker, --queues, io]
          envFrom:
            - configMapRef: {name: nightdesk}
            - secretRef: {name: nightdesk}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: home, mountPath: /var/lib/nightdesk}
            - {name: models, mountPath: /var/cache/nightdesk}
            - {name: tmp, mountPath: /tmp}
          ports:
            - {name: http, containerPort: 9464}
          startupProbe:
            httpGet: {path: /livez, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /livez, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 8
          resources:
            requests: {cpu: 500m, memory: 2Gi}
            limits: {memory: 4Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: nightdesk-inference
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: nightdesk, app.kubernetes.io/component: inference}
  template:
    metadata:
      labels: {app.kubernetes.io/name: nightdesk, app.kubernetes.io/component: inference}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9464"}
    spec:
      terminationGracePeriodSeconds: 75 # longer than NIGHTDESK_WORKER__DRAIN
      automountServiceAccountToken: false
      # Otherwise a Service with a name such as nightdesk-model or temporal would add variables that read as settings.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      volumes:
        - {name: home, emptyDir: {}}
        - {name: models, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
      containers:
        - name: worker
          image: nightdesk
          args: [worker, --queues, inference]
          envFrom:
            - configMapRef: {name: nightdesk}
            - secretRef: {name: nightdesk}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: home, mountPath: /var/lib/nightdesk}
            - {name: models, mountPath: /var/cache/nightdesk}
            - {name: tmp, mountPath: /tmp}
          ports:
            - {name: http, containerPort: 9464}
          startupProbe:
            httpGet: {path: /livez, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /livez, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 8
          resources:
            requests: {cpu: "2", memory: 2Gi}
            limits: {memory: 4Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: nightdesk-io
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: nightdesk, app.kubernetes.io/component: io}
