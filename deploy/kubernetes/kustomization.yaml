apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: squadbus
resources: [namespace.yaml, broker.yaml, workers.yaml, audit.yaml]
# Set newName and newTag to where you have pushed the image.
images:
  - name: squadbus
    newName: squadbus
    newTag: local
