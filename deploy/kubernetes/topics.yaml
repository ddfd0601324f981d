apiVersion: batch/v1
kind: Job
metadata:
  name: agewatch-topics
spec:
  ttlSecondsAfterFinished: 300
  template:
    metadata:
      labels: {app.kubernetes.io/name: agewatch, app.kubernetes.io/component: topics}
    spec:
      restartPolicy: OnFailure
      containers:
        - name: agewatch
          image: agewatch
          args: [topics, create]
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 256Mi}
