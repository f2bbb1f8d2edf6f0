package readiness

import (
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// FleetAgentSeen is the rule for "registered": the agent that the spec asks for has checked in.
func FleetAgentSeen(cluster *kube.Object) Verdict {
	if failure, ok := firstWith(cluster, isFalse, "Imported", "Processed"); ok {
		return judgeFailedImport(cluster, failure)
	}
	spec := kube.Map(cluster.Object, "spec")
	agent := kube.Map(cluster.Object, "status", "agent")
	wanted, running := kube.String(spec, "agentNamespace"), kube.String(agent, "namespace")
	switch {
	case kube.String(agent, "lastSeen") == "":
		return waitingf("its agent has not checked in").WithHint(
			"The cluster must run Pods and reach the Fleet manager, whose address is apiServerURL in Fleet's configuration.")
	case !managerInstallsAgent(cluster):
	case wanted != "" && running != wanted:
		return waitingf("its agent has not moved to namespace %s yet", wanted)
	case kube.Int(spec, "redeployAgentGeneration") != kube.Int(cluster.Object, "status", "agentDeployedGeneration"):
		return waitingf("its agent has not been deployed again yet")
	}
	return ReadyVerdict()
}

func managerInstallsAgent(cluster *kube.Object) bool {
	return kube.String(cluster.Object, "spec", "kubeConfigSecret") != "" && cluster.GetLabels()["fleet.cattle.io/cluster-management"] == ""
}

// judgeFailedImport knows that each attempt deletes the agent's Bundle, and that most then fail on finding it gone.
func judgeFailedImport(cluster *kube.Object, failure condition) Verdict {
	verdict := failure.verdict().FailAfter(LongGrace)
	if strings.Contains(failure.message, `bundles.fleet.cattle.io "fleet-agent-`+cluster.GetName()+`" not found`) {
		verdict.symptom = true
		verdict.Hint = "Fleet cannot install its agent. The kubeconfig needs the rights of a cluster admin. " +
			"The log of the container fleet-agentmanagement on the manager has every error."
	}
	return verdict
}

func judgeFleetCluster(cluster *kube.Object) Verdict {
	if verdict := FleetAgentSeen(cluster); verdict.State != Ready {
		return verdict
	}
	// It may have no Bundle at all, as the agent gets none where Fleet's manageAgent is off.
	return allTrue(cluster, "Ready")
}

func excuseClusterIfPaused(w *walk, cluster *Node) {
	if FleetAgentSeen(cluster.Object).State == Ready {
		excuseIfPaused(w, cluster)
	}
}

func judgeClusterGroup(group *kube.Object) Verdict {
	total := kube.Int(group.Object, "status", "clusterCount")
	unready := kube.Int(group.Object, "status", "nonReadyClusterCount")
	if total <= 0 || unready != 0 {
		return waitingf("%d of %d clusters ready", total-unready, total)
	}
	return allTrue(group, "Ready")
}
