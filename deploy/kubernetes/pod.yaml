# What every pod has in common: no privileges, the settings, and the Kafka credentials.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: every-workload
spec:
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch  # otherwise each start opens the state files to the group
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: agewatch
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          env:
            - {name: AGEWATCH_CONFIG, value: /etc/agewatch/agewatch.toml}
            - {name: AGEWATCH_SASL_PASSWORD_FILE, value: /run/secrets/kafka/password}
          volumeMounts:
            - {name: settings, mountPath: /etc/agewatch, readOnly: true}
            - {name: kafka, mountPath: /run/secrets/kafka, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: settings, configMap: {name: agewatch}}
        - {name: kafka, secret: {secretName: agewatch-kafka, defaultMode: 288}}  # 0440
        - {name: tmp, emptyDir: {}}
