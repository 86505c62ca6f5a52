# Suspended, because it deletes runs. Choose the age, then set suspend to false.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: nightdesk-prune
spec:
  schedule: "17 4 * * *"
  suspend: true
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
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
            - name: prune
              image: nightdesk
              args: [prune, --older-than, 90d]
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
