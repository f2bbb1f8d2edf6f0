package notify

import (
	"cmp"
	"net/url"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
	"github.com/idp-bridge/terraform-provider-idp/internal/redact"
)

const (
	typePrefix = "io.idp-bridge.wait."
	sourceRoot = "/terraform-provider-idp"
	// These keep an event under the 64 KB that CloudEvents asks every intermediary to forward.
	maxObjects          = 20
	maxExplanationBytes = 16 << 10
)

// Origin says which Terraform run an event comes from. Any part may be unknown.
type Origin struct {
	Owner     string `json:"owner,omitempty"`
	Workspace string `json:"workspace,omitempty"`
	Run       string `json:"run,omitempty"`
}

// OriginOf reads the workspace and the run from the variables of HCP Terraform, GitHub Actions or GitLab CI.
// Terraform itself tells a provider neither.
func OriginOf(owner string, getenv func(string) string) Origin {
	return Origin{
		Owner:     owner,
		Workspace: cmp.Or(getenv("TFC_WORKSPACE_SLUG"), getenv("TF_WORKSPACE")),
		Run:       cmp.Or(getenv("TFC_RUN_ID"), getenv("GITHUB_RUN_ID"), getenv("CI_PIPELINE_ID")),
	}
}

// Resource is the block of the configuration that waits. Terraform does not tell a provider its address.
type Resource struct {
	Type      string `json:"type"`
	ID        string `json:"id,omitempty"`
	Operation string `json:"operation"`
	// Sensitive keeps the objects' status out of events, because a controller may quote the spec there.
	Sensitive bool `json:"-"`
	// OnlyWaits marks a gate or an action. Its result is news even if there was nothing to wait for.
	OnlyWaits bool `json:"-"`
}

// event is a CloudEvent 1.0 in its JSON format.
type event struct {
	SpecVersion     string    `json:"specversion"`
	ID              string    `json:"id"`
	Source          string    `json:"source"`
	Type            string    `json:"type"`
	Subject         string    `json:"subject,omitempty"`
	Time            time.Time `json:"time"`
	DataContentType string    `json:"datacontenttype"`
	Data            data      `json:"data"`
}

type data struct {
	WaitID        string           `json:"wait_id"`
	Goal          readiness.Goal   `json:"goal"`
	Status        readiness.Status `json:"status"`
	WaitedSeconds int              `json:"waited_seconds"`
	Summary       string           `json:"summary"`
	Reason        string           `json:"reason,omitempty"`
	Explanation   string           `json:"explanation,omitempty"`
	Objects       []object         `json:"objects,omitempty"`
	Resource      Resource         `json:"resource"`
	Origin
}

type object struct {
	Cluster    string `json:"cluster"`
	APIVersion string `json:"api_version"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
}

func newEvent(origin Origin, resource Resource, report readiness.Report) event {
	if resource.Sensitive {
		report.Reason, report.Explanation = "", ""
	}
	resource.ID = safe(resource.ID)
	source := sourceRoot
	if name := cmp.Or(origin.Owner, origin.Workspace); name != "" {
		source += "/" + url.PathEscape(name)
	}
	return event{
		SpecVersion: "1.0", ID: string(uuid.NewUUID()), Source: source, Type: typePrefix + string(report.Phase),
		Subject: report.Name, Time: time.Now().UTC(), DataContentType: "application/json",
		Data: data{
			WaitID: report.WaitID, Goal: report.Goal, Status: report.Status, WaitedSeconds: int(report.Waited.Round(time.Second).Seconds()),
			Summary: safe(report.Summary), Reason: safe(report.Reason), Explanation: shortened(safe(report.Explanation)),
			Objects: kube.MapSlice(report.Objects[:min(len(report.Objects), maxObjects)], func(ref clusters.Ref) object {
				return object{Cluster: ref.Cluster, APIVersion: ref.APIVersion, Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name}
			}),
			Resource: resource, Origin: origin,
		},
	}
}

// safe does to a text what the provider does to each of its errors.
func safe(text string) string { return redact.Text(readiness.Printable(text)) }

// shortened cuts the middle out of a long explanation, as the next step is at its end.
func shortened(text string) string {
	if len(text) <= maxExplanationBytes {
		return text
	}
	const half = maxExplanationBytes / 2
	return strings.ToValidUTF8(text[:half]+"\n  ...\n"+text[len(text)-half:], "")
}
