package readiness

import "testing"

func TestClusterCatalogRule(t *testing.T) {
	const resting = "Progressing=True/Succeeded@2"
	testRule(t, "olm.operatorframework.io/v1 ClusterCatalog",
		ruleCase{"serving", status("Serving=True@2", resting), "ready"},
		ruleCase{"it serves the previous image", status("Serving=True@1", "Progressing=True/Retrying@2"), "suspect"},
		ruleCase{"blocked", status("Progressing=False/Blocked@2"), "failed"},
		ruleCase{"turned off", status("Serving=False/UserSpecifiedUnavailable@2", resting), "ready"},
		ruleCase{"turned on again", status("Serving=False/UserSpecifiedUnavailable@1", "Progressing=True/Succeeded@1"), "pending"},
	)
}

func TestASubscriptionsChangeOfChannel(t *testing.T) {
	const kind, old = "operators.coreos.com/v1alpha1 Subscription", `installedCSV: a, currentCSV: a, `
	testRule(t, kind, ruleCase{"the new bundle is being unpacked", `status: {` + old + conditions("BundleUnpacking=True") + `}`, "pending"})

	var changes SpecChanges
	changes.Record(object(t, kind, `spec: {channel: v1}`), object(t, kind, `spec: {channel: v2}, status: {`+old+`lastUpdated: earlier}`), false)
	if _, doubted := changes.unacknowledged(&Node{Object: object(t, kind, `status: {`+old+`lastUpdated: later}`)}); !doubted {
		t.Error("a status that names the same CSV was taken for an answer")
	}
	if _, doubted := changes.unacknowledged(&Node{Object: object(t, kind, `status: {installedCSV: a, currentCSV: b}`)}); doubted {
		t.Error("a new CSV was not taken for an answer")
	}
}
