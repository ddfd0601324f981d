apiVersion: apps/v1
kind: Deployment
metadata:
  name: agewatch-forward
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: agewatch, app.kubernetes.io/component: forward}
  template:
    metadata:
      labels: {app.kubernetes.io/name: agewatch, app.kubernetes.io/component: forward}
    spec:
      containers:
        - name: agewatch
          image: agewatch
          args: [forward, webhook]
          env:
            - {name: AGEWATCH_WEBHOOK_URL_FILE, value: /run/secrets/webhook/url}
            - {name: AGEWATCH_WEBHOOK_SECRET_FILE, value: /run/secrets/webhook/secret}
          ports:
            - {name: metrics, containerPort: 9464}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            initialDelaySeconds: 30
            timeoutSeconds: 5
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {memory: 512Mi}
          volumeMounts:
            - {name: webhook, mountPath: /run/secrets/webhook, readOnly: true}
      volumes:
        - {name: webhook, secret: {secretName: agewatch-webhook, defaultMode: 288}}  # 0440
---
apiVersion: v1
kind: Service
metadata:
  name: agewatch-forward
  labels: {app.kubernetes.io/name: agewatch}
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: agewatch, app.kubernetes.io/component: forward}
  ports:
    - {name: metrics, port: 9464, targetPort: metrics}
