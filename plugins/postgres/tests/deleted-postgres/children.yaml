apiVersion: apps/v1
kind: StatefulSet
metadata: {name: shop-primary, generation: 1}
spec: {replicas: 1}
status: {observedGeneration: 1, replicas: 1, readyReplicas: 1, availableReplicas: 1, updatedReplicas: 1}
