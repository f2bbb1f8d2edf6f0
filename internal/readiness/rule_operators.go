package readiness

import (
	"cmp"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// operatorEvidence holds kinds that have none of the usual conditions, and no health check in the Argo CD that we link.
var operatorEvidence = map[string]func(*kube.Object) Verdict{
	"Backend.capabilities.3scale.net":                             byCondition("Synced"),
	"Product.capabilities.3scale.net":                             byCondition("Synced"),
	"ClickHouseInstallation.clickhouse.altinity.com":              byField("status", "Completed"),
	"ClickHouseKeeperInstallation.clickhouse-keeper.altinity.com": byField("status", "Completed"),
	"Alert.coralogix.com":                                         byCondition("RemoteSynced"),
	"RecordingRuleGroupSet.coralogix.com":                         byCondition("RemoteSynced"),
	"DatadogMetric.datadoghq.com":                                 byCondition("Valid"),
	"GrafanaDashboard.grafana.integreatly.org":                    byCondition("DashboardSynchronized"),
	"GrafanaFolder.grafana.integreatly.org":                       byCondition("FolderSynchronized"),
	"Logstash.logstash.k8s.elastic.co":                            byField("health", "green"),
	"OpenTelemetryCollector.opentelemetry.io":                     judgeCollector,
	"ExtensionService.projectcontour.io":                          byCondition("Valid"),
	"HTTPProxy.projectcontour.io":                                 byCondition("Valid"),
}

type conditionState struct{ kind, status string }

// operatorTroubles holds signs of trouble that are newer than the kind's health check.
var operatorTroubles = map[string]conditionState{
	"GrafanaDatasource.grafana.integreatly.org": {"DatasourceSynchronized", isFalse},
	"ScaledObject.keda.sh":                      {"Fallback", isTrue},
	"ISBServiceRollout.numaplane.numaproj.io":   {"ProgressiveUpgradeSucceeded", isFalse},
	"MonoVertexRollout.numaplane.numaproj.io":   {"ProgressiveUpgradeSucceeded", isFalse},
	"PipelineRollout.numaplane.numaproj.io":     {"ProgressiveUpgradeSucceeded", isFalse},
}

// unreportedKinds are configuration that gets no status, or gets one only later or under a feature flag. Most of
// their CRDs do have a status, so judgeByDefinition cannot tell.
var unreportedKinds = kube.KindsByGroup{
	"monitoring.coreos.com":      "ServiceMonitor PodMonitor Probe PrometheusRule ScrapeConfig AlertmanagerConfig",
	"argoproj.io":                "AnalysisTemplate ClusterAnalysisTemplate WorkflowTemplate ClusterWorkflowTemplate CronWorkflow",
	"gateway.networking.k8s.io":  "ReferenceGrant",
	"cilium.io":                  "CiliumNetworkPolicy CiliumClusterwideNetworkPolicy",
	"metallb.io":                 "IPAddressPool L2Advertisement BGPAdvertisement BGPPeer BFDProfile Community",
	"keda.sh":                    "TriggerAuthentication ClusterTriggerAuthentication",
	"tekton.dev":                 "Task Pipeline StepAction",
	"opentelemetry.io":           "Instrumentation",
	"snapshot.storage.k8s.io":    "VolumeSnapshotClass",
	"secrets-store.csi.x-k8s.io": "SecretProviderClass",
	"k8s.cni.cncf.io":            "NetworkAttachmentDefinition",
	"cloud.google.com":           "BackendConfig",
	"networking.gke.io":          "FrontendConfig",
	"networking.istio.io":        "*",
	"security.istio.io":          "*",
	"telemetry.istio.io":         "*",
	"extensions.istio.io":        "*",
	"traefik.io":                 "*",
	"traefik.containo.us":        "*",
}

// unlessRejected makes silence enough. A controller that does speak is still heard.
func unlessRejected(judge func(*kube.Object) Verdict) func(*kube.Object) Verdict {
	return func(obj *kube.Object) Verdict {
		verdict := judge(obj)
		if !verdict.noEvidence {
			return verdict
		}
		// Prometheus Operator reports once for each server that selects the object.
		for _, report := range append(kube.Maps(obj.Object, "status", "bindings"), kube.Map(obj.Object, "status")) {
			for _, kind := range []string{"Accepted", "Valid"} {
				if c := conditionIn(report, obj.GetGeneration(), kind); c.is(isFalse) {
					return c.verdict().FailAfter(LongGrace)
				}
			}
		}
		return exists(obj)
	}
}

func unless(trouble conditionState, judge func(*kube.Object) Verdict) func(*kube.Object) Verdict {
	return func(obj *kube.Object) Verdict {
		_, stale := staleStatus(obj)
		if c := conditionOf(obj, trouble.kind); c.is(trouble.status) && !stale {
			return c.verdict().FailAfter(LongGrace)
		}
		return judge(obj)
	}
}

// withEvidence asks evidence about a status in which the general rule finds nothing.
func withEvidence(evidence func(*kube.Object) Verdict) func(*kube.Object) Verdict {
	return func(obj *kube.Object) Verdict {
		if general := judgeConditions(obj); !general.noEvidence {
			return general
		}
		verdict := evidence(obj)
		if verdict.State != Ready && len(kube.Map(obj.Object, "status")) == 0 {
			return noEvidenceVerdict(obj)
		}
		return verdict
	}
}

func byCondition(kind string) func(*kube.Object) Verdict {
	return func(obj *kube.Object) Verdict {
		if c := conditionOf(obj, kind); c.is(isFalse) {
			return c.verdict().FailAfter(LongGrace)
		}
		return allTrue(obj, kind)
	}
}

func byField(field, ready string) func(*kube.Object) Verdict {
	return func(obj *kube.Object) Verdict {
		if value := kube.String(obj.Object, "status", field); value != ready {
			return waitingf("status.%s is %s, not %s", field, cmp.Or(value, "unset"), ready)
		}
		return ReadyVerdict()
	}
}

func judgeCollector(collector *kube.Object) Verdict {
	if kube.String(collector.Object, "spec", "mode") == "sidecar" {
		return exists(collector) // It runs in the Pods of others.
	}
	ready, wanted, found := strings.Cut(kube.String(collector.Object, "status", "scale", "statusReplicas"), "/")
	switch {
	case !found:
		return waitingf("reports no replicas yet")
	case ready != wanted, wanted == "0" && kube.Value(collector.Object, "spec", "replicas") != int64(0):
		return waitingf("%s of %s replicas ready", ready, wanted)
	}
	return ReadyVerdict()
}
