# The web app and the REST API. Put your own Ingress, with TLS, in front, and add its name to NIGHTDESK_SERVE__HOSTS.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: nightdesk-web
spec:
  replicas: 1 # an upload stays in the pod that took it, until a run has read it
  selector:
    matchLabels: {app.kubernetes.io/name: nightdesk, app.kubernetes.io/component: web}
  template:
    metadata:
      labels: {app.kubernetes.io/name: nightdesk, app.kubernetes.io/component: web}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      volumes:
        - {name: home, emptyDir: {}}
        - {name: cache, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
      containers:
        - name: web
          image: nightdesk
          args: [serve, --host, 0.0.0.0, --port, "8750"]
          envFrom:
            - configMapRef: {name: nightdesk}
            - secretRef: {name: nightdesk}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: home, mountPath: /var/lib/nightdesk}
            - {name: cache, mountPath: /var/cache/nightdesk}
            - {name: tmp, mountPath: /tmp}
          ports:
            - {name: http, containerPort: 8750}
          startupProbe:
            httpGet: {path: /api/health, port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /api/health, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 2Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: nightdesk-web
spec:
  selector: {app.kubernetes.io/name: nightdesk, app.kubernetes.io/component: web}
  ports:
    - {name: http, port: 80, targetPort: http}
