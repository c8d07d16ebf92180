kind: ProvisioningRequestConfig
plural: provisioningrequestconfigs
shortNames: [prc]
scope: Cluster
versions: [v1beta1, v1beta2]
columns:
- {name: Class, type: string, jsonPath: .spec.provisioningClassName}
- {name: Retries, type: integer, jsonPath: .spec.retryStrategy.backoffLimitCount}
- {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
schema:
  description: A ProvisioningRequestConfig says how an AdmissionCheck asks the cluster autoscaler for nodes.
  properties:
    spec:
      description: What goes into each ProvisioningRequest, and what is done with its answer.
      required: [provisioningClassName]
      properties:
        provisioningClassName:
          description: The way of provisioning, such as check-capacity.autoscaling.x-k8s.io.
          type: string
          minLength: 1
          maxLength: 253
          pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
        parameters:
          description: Passed to the autoscaler. A job's annotation provreq.kueue.x-k8s.io/NAME sets one too, and wins.
          type: object
          maxProperties: 100
          additionalProperties: {type: string, maxLength: 255}
        managedResources:
          description: Only pod sets that ask for one of these are provisioned. With none, all are.
          maxItems: 100
          x-kubernetes-list-type: set
          items: {type: string}
        podSetMergePolicy:
          description: Which pod sets are asked for as one, for autoscalers that take only one.
          type: string
          enum: [IdenticalPodTemplates, IdenticalWorkloadSchedulingRequirements]
        podSetUpdates:
          description: What the pods get from the autoscaler's answer.
          properties:
            nodeSelector:
              description: Entries for the pods' node selector. One whose detail the answer lacks is left out.
              maxItems: 8
              x-kubernetes-list-type: map
              x-kubernetes-list-map-keys: [key]
              items:
                required: [key, valueFromProvisioningClassDetail]
                properties:
                  key: {$ref: labelKey, description: The node label.}
                  valueFromProvisioningClassDetail:
                    description: The entry of the request's status.provisioningClassDetails that has the value.
                    type: string
                    minLength: 1
                    maxLength: 32768
        retryStrategy:
          description: What follows a request that has failed, or whose booking has expired before admission.
          default: {}
          properties:
            backoffLimitCount:
              $ref: int32
              default: 3
              description: How often to try again before the Workload is deactivated.
            backoffBaseSeconds: {$ref: int32, default: 60, description: "The first wait, which doubles each time."}
            backoffMaxSeconds: {$ref: int32, default: 1800, description: The longest wait.}
