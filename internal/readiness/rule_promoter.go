package readiness

import (
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// promoterRule is for GitOps Promoter, whose Ready says only that a reconciliation met no error.
func promoterRule(group, kind string, _ *kube.Object) rule {
	progress := map[string]func(status kube.Fields) Verdict{
		"ChangeTransferPolicy": promoted,
		"PromotionStrategy":    allPromoted,
		"ArgoCDCommitStatus":   selectsApplications,
	}[kind]
	if group != "promoter.argoproj.io" || progress == nil {
		return rule{}
	}
	return rule{yieldsToConditions: true, judge: func(obj *kube.Object) Verdict {
		if verdict := judgeConditions(obj); verdict.State != Ready {
			return verdict
		}
		return progress(kube.Map(obj.Object, "status"))
	}}
}

func promoted(environment kube.Fields) Verdict {
	active, proposed := kube.String(environment, "active", "dry", "sha"), kube.String(environment, "proposed", "dry", "sha")
	if active == "" || active != proposed {
		return waitingf("commit %q is proposed, and %q is active", proposed, active).
			WithHint(`To go on before the promotion, set ready_when to: self.status.conditions.exists(c, c.type == "Ready" && c.status == "True")`)
	}
	return ReadyVerdict()
}

func allPromoted(status kube.Fields) Verdict {
	environments := kube.Maps(status, "environments")
	if len(environments) == 0 {
		return waitingf("reports no environments")
	}
	for _, environment := range environments {
		if verdict := promoted(environment); verdict.State != Ready {
			return about("branch "+kube.String(environment, "branch"), verdict)
		}
		if kube.String(environment, "active", "dry", "sha") != kube.String(environments[0], "active", "dry", "sha") {
			return waitingf("its environments are at different commits")
		}
	}
	return ReadyVerdict()
}

func selectsApplications(status kube.Fields) Verdict {
	if len(kube.Maps(status, "applicationsSelected")) == 0 {
		return waitingf("selects no Application").WithHint("Check spec.applicationSelector.")
	}
	return ReadyVerdict()
}
