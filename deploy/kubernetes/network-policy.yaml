# In: Prometheus only. Out: DNS and Kafka's port. Add a `to:` for your brokers and your receiver to narrow it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: agewatch
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: agewatch}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
      ports:
        - {port: 9464}
  egress:
    - to:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: kube-system}
      ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
    - ports:
        - {port: 9093}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: agewatch-forward
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: agewatch, app.kubernetes.io/component: forward}
  policyTypes: [Egress]
  egress:
    - ports:
        - {port: 443}
