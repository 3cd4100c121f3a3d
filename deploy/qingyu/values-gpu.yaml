# Scorers on NVIDIA GPUs: add `--values deploy/qingyu/values-gpu.yaml`.
scorer:
  replicas: 1
  imageTagSuffix: -cuda
  # A scorer that finds no GPU then fails and says why, rather than use the CPU.
  env: [{name: QINGYU_INFERENCE__DEVICE, value: cuda}]
  tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
  # A new pod cannot start before the old one has given up its GPU.
  rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  resources:
    requests: {cpu: "2", memory: 3Gi}
    limits: {cpu: "4", memory: 6Gi, nvidia.com/gpu: 1}

autoscaling:
  minReplicas: 1
