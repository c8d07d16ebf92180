#include "feature_gates.h"

#include <stdlib.h>

static const char *const acting_on_by_default[] = {"AdmissionFairSharing", "LocalQueueMetrics",
                                                   "WorkloadPriorityClassDefaulting", NULL};
static const char *const acting_off_by_default[] = {"DisableWaitForPodsReady", NULL};

/* What cohortd always does, and what it never does. Older versions of Kueue had some of these. */
static const char *const always_on[] = {"AdmissionGatedBy",
                                        "AssignQueueLabelsForPods",
                                        "CleanupProvisioningRequestsOnEviction",
                                        "ConfigurableResourceTransformations",
                                        "ElasticJobsViaWorkloadSlices",
                                        "FairSharingPreemptWithinNominal",
                                        "FairSharingPrioritizeNonBorrowing",
                                        "FlavorFungibility",
                                        "HierarchicalCohorts",
                                        "KueueDRAIntegration",
                                        "KueueDRAIntegrationExtendedResource",
                                        "KueueDRAIntegrationPartitionableDevices",
                                        "LendingLimit",
                                        "LocalQueueDefaulting",
                                        "ManagedJobsNamespaceSelector",
                                        "ManagedJobsNamespaceSelectorAlwaysRespected",
                                        "MultiKueue",
                                        "MultiKueueAdaptersForCustomJobs",
                                        "MultiKueueBatchJobWithManagedBy",
                                        "MultiKueueIncrementalDispatcherConfig",
                                        "MultiKueueIncrementalDispatcherRespectConfigOrder",
                                        "MultiplePreemptions",
                                        "ObjectRetentionPolicies",
                                        "PartialAdmission",
                                        "PrioritySortingWithinCohort",
                                        "QuotaCheckStrategy",
                                        "ReclaimablePods",
                                        "TASFailedNodeReplacement",
                                        "TASFailedNodeReplacementFailFast",
                                        "TASHandleOverlappingFlavors",
                                        "TASMultiLayerTopology",
                                        "TASProfileMixed",
                                        "TASReplaceNodeOnNodeTaints",
                                        "TASReplaceNodeOnPodTermination",
                                        "TopologyAwareScheduling",
                                        NULL};
static const char *const always_off[] = {"ConcurrentAdmission",
                                         "ElasticJobsViaWorkloadSlicesWithTAS",
                                         "FailureRecoveryPolicy",
                                         "FastQuotaReleaseInPodIntegration",
                                         "KueueDRAIntegrationConsumableCapacity",
                                         "MultiKueueAllowInsecureKubeconfigs",
                                         "MultiKueueClusterProfile",
                                         "MultiKueueManagerQuotaAutomation",
                                         "MultiKueueOrchestratedPreemption",
                                         "PrioritizePreemptorWorkloads",
                                         "PriorityBoost",
                                         "SchedulerLibraryIntegration",
                                         "ShortWorkloadNames",
                                         "TASBalancedPlacement",
                                         "TASReplaceNodeDueToNotReadyOverFixedTime",
                                         "TASRespectNodeAffinityPreferred",
                                         NULL};

/* They tune Kueue itself, or a feature whose absence shows on the objects that ask for it. */
static const char *const indifferent[] = {"CustomMetricLabels",
                                          "DeferRayServiceFinalizationForRedisCleanup",
                                          "DynamicResourceAllocation",
                                          "ExposeFlavorsInLocalQueue",
                                          "FinishOrphanedWorkloads",
                                          "FlavorFungibilityPreserveScanProgress",
                                          "KueueDRARejectWorkloadsWhenDRADisabled",
                                          "LWSImmutableGroupSize",
                                          "MetricForWorkloadCreationLatency",
                                          "MetricsForCohorts",
                                          "MultiKueueKubeConfigPathValidation",
                                          "MultiKueueRemoteSpecSync",
                                          "PodIntegrationValidateGroupOwner",
                                          "PropagateBatchJobLabelsToWorkload",
                                          "QueueVisibility",
                                          "RecomputeAssignmentUponPreemptionTargetsOverlap",
                                          "RejectUpdatesToCQWithInvalidOnFlavors",
                                          "RemoveFinalizersWithStrictPatch",
                                          "SanitizePodSets",
                                          "SchedulingEquivalenceHashing",
                                          "SkipAncestorCheckForDeletedWorkloads",
                                          "SkipReassignmentForPodOwnedWorkloads",
                                          "SparkApplicationIntegration",
                                          "TASAssignmentsEncodingByHostnamePrefix",
                                          "TASCacheNodeMatchResults",
                                          "TASCacheTopologyTree",
                                          "TASCachingRemainingResources",
                                          "TASRecomputeAssignmentWithinSchedulingCycle",
                                          "TASValidateWorkloadSliceSize",
                                          "TLSOptions",
                                          "UnadmittedWorkloadsExplicitStatus",
                                          "UnadmittedWorkloadsObservability",
                                          "ValidateRayAndSparkJobUpdates",
                                          "VectorizedResourceRequests",
                                          "VisibilityOnDemand",
                                          "WorkloadIdentifierAnnotations",
                                          "WorkloadRequestUseMergePatch",
                                          "WorkloadResourceRequestsSummary",
                                          "WorkloadValidateResourcesAreNonNegative",
                                          "WorkloadValidationForPodSetMetadata",
                                          NULL};

static bool is_among(const char *const *names, const char *name)
{
    while (*names && strcmp(*names, name) != 0)
        names++;
    return *names != NULL;
}

static char *check_gate(const cJSON *gate)
{
    bool is_on = cJSON_IsTrue(gate);

    if (!cJSON_IsBool(gate))
        return xstrdup("must be true or false");
    if (is_among(is_on ? always_off : always_on, gate->string))
        return xasprintf("cohortd cannot turn this %s, and would decide otherwise than Kueue",
                         is_on ? "on" : "off");
    if (is_among(always_on, gate->string) || is_among(always_off, gate->string) ||
        is_among(indifferent, gate->string) || is_among(acting_on_by_default, gate->string) ||
        is_among(acting_off_by_default, gate->string))
        return NULL;
    return xstrdup("unknown feature gate");
}

char *feature_gates_check(const cJSON *gates, atom_vec *unused)
{
    const cJSON *gate;

    if (gates && !cJSON_IsNull(gates) && !cJSON_IsObject(gates))
        return xstrdup("featureGates: must be an object");
    cJSON_ArrayForEach (gate, gates) {
        char *path = xasprintf("featureGates.%s", gate->string);
        char *error = error_wrap(check_gate(gate), "%s", path);

        if (is_among(indifferent, gate->string))
            VEC_PUSH(unused, atom_intern(path));
        free(path);
        if (error)
            return error;
    }
    return NULL;
}

bool feature_gate_is_on(const cJSON *gates, const char *name)
{
    const cJSON *gate = json_get(gates, name);

    return gate ? cJSON_IsTrue(gate) : is_among(acting_on_by_default, name);
}
