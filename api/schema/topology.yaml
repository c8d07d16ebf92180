kind: Topology
plural: topologies
shortNames: [topo]
scope: Cluster
versions: [v1alpha1, v1beta1, v1beta2]
columns:
- {name: Widest, type: string, jsonPath: ".spec.levels[0].nodeLabel"}
- {name: Narrowest, type: string, jsonPath: ".spec.levels[-1:].nodeLabel"}
- {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
schema:
  description: >-
    A Topology says how nodes are grouped, such as into blocks and racks. A ResourceFlavor that names one has its pods
    placed by it.
  required: [spec]
  properties:
    spec:
      description: The hierarchy.
      required: [levels]
      properties:
        levels:
          description: From the widest to the narrowest.
          minItems: 1
          maxItems: 16
          x-kubernetes-list-type: atomic
          x-kubernetes-validations:
          - rule: self.all(a, self.exists_one(b, a.nodeLabel == b.nodeLabel))
            message: no two levels may have the same nodeLabel
          - rule: >-
              size(self) == 0 || self[size(self) - 1].nodeLabel == 'kubernetes.io/hostname' ||
              self.all(level, level.nodeLabel != 'kubernetes.io/hostname')
            message: kubernetes.io/hostname can only be the last level
          # Assignments name their domains by every level, unless the last is the hostname.
          - rule: >-
              self == oldSelf ||
              [self, oldSelf].all(levels, levels.exists(level, level.nodeLabel == 'kubernetes.io/hostname'))
            message: levels is immutable unless it ends in kubernetes.io/hostname, before and after
          items:
            required: [nodeLabel]
            properties:
              nodeLabel: {$ref: labelKey, description: The node label whose value names a domain of this level.}
