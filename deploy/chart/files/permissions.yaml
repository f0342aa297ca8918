# Written by "npm run generate" from diagnostics/permissions.ts. Do not edit.
always:
  cluster:
    - apiGroups:
        - authentication.k8s.io
      resources:
        - tokenreviews
      verbs:
        - create
    - apiGroups:
        - authorization.k8s.io
      resources:
        - subjectaccessreviews
        - selfsubjectaccessreviews
        - selfsubjectrulesreviews
      verbs:
        - create
    - apiGroups:
        - cozystack.io
      resources:
        - applicationdefinitions
      verbs:
        - list
        - watch
    - apiGroups:
        - helm.toolkit.fluxcd.io
      resources:
        - helmreleases
      verbs:
        - get
        - list
        - watch
    - apiGroups:
        - ''
      resources:
        - namespaces
      verbs:
        - get
        - list
        - watch
    - apiGroups:
        - admissionregistration.k8s.io
      resources:
        - mutatingwebhookconfigurations
        - validatingwebhookconfigurations
        - validatingadmissionpolicies
        - validatingadmissionpolicybindings
        - mutatingadmissionpolicies
        - mutatingadmissionpolicybindings
      verbs:
        - list
        - watch
    - apiGroups:
        - ''
      resources:
        - resourcequotas
      verbs:
        - list
        - watch
    - apiGroups:
        - ''
      resources:
        - services
      verbs:
        - get
    - apiGroups:
        - flowcontrol.apiserver.k8s.io
      resources:
        - flowschemas
        - prioritylevelconfigurations
      verbs:
        - list
  default:
    - apiGroups:
        - ''
      resources:
        - events
      verbs:
        - create
  kube-system:
    - apiGroups:
        - ''
      resourceNames:
        - extension-apiserver-authentication
      resources:
        - configmaps
      verbs:
        - list
        - watch
apps:
  cluster:
    - apiGroups:
        - helm.toolkit.fluxcd.io
      resources:
        - helmreleases
      verbs:
        - create
        - delete
        - patch
        - update
    - apiGroups:
        - ''
      resourceNames:
        - cozystack-values
      resources:
        - secrets
      verbs:
        - get
    - apiGroups:
        - ''
      resources:
        - events
      verbs:
        - create
    - apiGroups:
        - cozystack.io
      resources:
        - workloadmonitors
      verbs:
        - list
        - watch
    - apiGroups:
        - ''
      resources:
        - services
      verbs:
        - list
        - watch
    - apiGroups:
        - apiregistration.k8s.io
      resourceNames:
        - v1alpha1.apps.cozystack.io
      resources:
        - apiservices
      verbs:
        - patch
core:
  cluster:
    - apiGroups:
        - ''
      resources:
        - secrets
      verbs:
        - create
        - delete
        - get
        - list
        - update
        - watch
    - apiGroups:
        - rbac.authorization.k8s.io
      resources:
        - rolebindings
      verbs:
        - list
        - watch
    - apiGroups:
        - cozystack.io
      resources:
        - packagesources
      verbs:
        - delete
        - list
        - watch
    - apiGroups:
        - source.toolkit.fluxcd.io
      resources:
        - ocirepositories
      verbs:
        - create
        - delete
        - get
        - list
        - update
        - watch
    - apiGroups:
        - cozystack.io
      resources:
        - packages
      verbs:
        - delete
        - get
    - apiGroups:
        - backups.cozystack.io
      resources:
        - backups
        - backupclasses
        - plans
      verbs:
        - list
    - apiGroups:
        - kubevirt.io
      resources:
        - kubevirts
      verbs:
        - list
    - apiGroups:
        - ''
      resources:
        - nodes
        - persistentvolumeclaims
      verbs:
        - list
    - apiGroups:
        - cdi.kubevirt.io
      resources:
        - datavolumes
      verbs:
        - list
    - apiGroups:
        - instancetype.kubevirt.io
      resources:
        - virtualmachineclusterpreferences
        - virtualmachineclusterinstancetypes
      verbs:
        - list
    - apiGroups:
        - k8s.cni.cncf.io
      resources:
        - network-attachment-definitions
      verbs:
        - list
    - apiGroups:
        - storage.k8s.io
      resources:
        - storageclasses
      verbs:
        - list
    - apiGroups:
        - apps.cozystack.io
      resources:
        - vmdisks
      verbs:
        - list
    - apiGroups:
        - forklift.cozystack.io
      resources:
        - vmimportsources
      verbs:
        - list
    - apiGroups:
        - ''
      resources:
        - configmaps
      verbs:
        - get
criticalResources:
  cluster:
    - apiGroups:
        - protection.cozystack.io
      resources:
        - criticalresources
      verbs:
        - list
        - watch
    - apiGroups:
        - protection.cozystack.io
      resources:
        - criticalresources/status
      verbs:
        - update
    - apiGroups:
        - apiregistration.k8s.io
      resources:
        - apiservices
      verbs:
        - list
        - watch
    - apiGroups:
        - admissionregistration.k8s.io
      resources:
        - validatingwebhookconfigurations
      verbs:
        - create
    - apiGroups:
        - admissionregistration.k8s.io
      resourceNames:
        - cozy-apiserver-critical-resources
      resources:
        - validatingwebhookconfigurations
      verbs:
        - get
        - update
    - apiGroups:
        - apps
      resources:
        - deployments
      verbs:
        - get
    - apiGroups:
        - apiextensions.k8s.io
      resources:
        - customresourcedefinitions
      verbs:
        - get
quotaClaims:
  cozy-system:
    - apiGroups:
        - ''
      resources:
        - secrets
      verbs:
        - create
        - delete
        - get
        - update
sdn:
  cluster:
    - apiGroups:
        - cilium.io
      resources:
        - ciliumnetworkpolicies
      verbs:
        - create
        - delete
        - get
        - list
        - update
        - watch
