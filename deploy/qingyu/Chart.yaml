apiVersion: v2
name: qingyu
description: "Watch Chinese public opinion as it happens: posts in, sentiment events and alerts out."
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
