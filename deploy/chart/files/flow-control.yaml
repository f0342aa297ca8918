# Written by "npm run generate" from controlplane/flow-control.ts. Do not edit.
FlowSchema:
  apiVersion: flowcontrol.apiserver.k8s.io/v1
  kind: FlowSchema
  metadata:
    name: RELEASE
  spec:
    distinguisherMethod:
      type: ByNamespace
    matchingPrecedence: 600
    priorityLevelConfiguration:
      name: RELEASE
    rules:
      - nonResourceRules:
          - nonResourceURLs:
              - '*'
            verbs:
              - '*'
        resourceRules:
          - apiGroups:
              - '*'
            clusterScope: true
            namespaces:
              - '*'
            resources:
              - '*'
            verbs:
              - '*'
        subjects:
          - kind: ServiceAccount
            serviceAccount:
              name: RELEASE
              namespace: NAMESPACE
PriorityLevelConfiguration:
  apiVersion: flowcontrol.apiserver.k8s.io/v1
  kind: PriorityLevelConfiguration
  metadata:
    name: RELEASE
  spec:
    limited:
      lendablePercent: 0
      limitResponse:
        queuing:
          handSize: 6
          queueLengthLimit: 100
          queues: 128
        type: Queue
      nominalConcurrencyShares: 40
    type: Limited
