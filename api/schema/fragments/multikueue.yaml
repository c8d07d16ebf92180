# Ways to reach a worker cluster. Each has two spellings.

kubeConfig:
  required: [location]
  properties:
    location:
      description: >-
        The name of a Secret in the controller's namespace, which holds the kubeconfig under the key "kubeconfig"; or
        the path of a file inside the controller's --kubeconfig-dir.
      type: string
      minLength: 1
      maxLength: 256
    locationType: {type: string, enum: [Secret, Path], default: Secret, description: What location names.}

clusterProfileRef:
  required: [name]
  properties:
    name: {type: string, minLength: 1, maxLength: 256, description: The name of the ClusterProfile.}
