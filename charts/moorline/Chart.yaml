apiVersion: v2
name: moorline
description: A GitOps daemon that keeps Linux hosts in the state an Ansible repository describes
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
keywords: [ansible, gitops, configuration-management]
