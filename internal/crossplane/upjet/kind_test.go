package upjet

import (
	"fmt"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

func TestReadKindRefuses(t *testing.T) {
	for name, c := range map[string]struct {
		remove        []string
		version, want string
	}{
		"no policies":     {remove: []string{"spec", "properties", "managementPolicies"}, want: "has no spec.managementPolicies"},
		"no forProvider":  {remove: []string{"spec", "properties", "forProvider"}, want: "not a managed resource made with Upjet"},
		"no id":           {remove: []string{"status", "properties", "atProvider", "properties", "id"}, want: "not a managed resource made with Upjet"},
		"another version": {version: "v2", want: `does not serve version "v2". Set version to one of ["v1"]`},
	} {
		t.Run(name, func(t *testing.T) {
			crd := databaseCRD(t)
			if c.remove != nil {
				kube.Set(topOf(crd), nil, c.remove...)
			}
			_, err := ReadKind(crd, c.version)
			contains(t, fmt.Sprint(err), c.want)
		})
	}
}

func topOf(crd *kube.Object) kube.Fields {
	return kube.Map(kube.Maps(crd.Object, "spec", "versions")[0], "schema", "openAPIV3Schema", "properties")
}

func TestKindFacts(t *testing.T) {
	k, plain := database(t), small(t, "s3.other.example.com", "Bucket", `tags: {"*": string}`)
	equal(t, "name", k.String(), "Database.db.cloud.m.example.com")
	equal(t, "twins", []string{k.TwinGroup(), plain.TwinGroup()}, []string{"db.cloud.example.com", "s3.other.m.example.com"})
	equal(t, "tagged", []bool{k.Tagged, plain.Tagged}, []bool{true, false})
	equal(t, "location", k.Location(fields(t, `{region: north, tier: gold}`)), fields(t, `region: north`))
}

func TestFitsAndSuggest(t *testing.T) {
	queue := small(t, "a.example.com", "Queue", `{delay: number, fifo: boolean, retention: number}`)
	topic := small(t, "a.example.com", "Topic", `{fifo: boolean, retention: number}`)
	group := small(t, "a.example.com", "Group", `{location: string, managedBy: string, region: string}`)
	from := fields(t, `{id: q, name: q, region: north, location: x, delay: null, fifo: false, retention: 4}`)

	equal(t, "the queue fits", queue.Fits(from), nil)
	equal(t, "an older CRD fits", topic.Fits(from), nil)
	equal(t, "a part of the resource fits", queue.Fits(fields(t, `{id: q, delay: 1}`)), nil)
	contains(t, fmt.Sprint(group.Fits(from)), "Group.a.example.com does not fit from", "delay, fifo, retention")
	equal(t, "suggestions", fmt.Sprint(Suggest(from, []*Kind{group, topic, queue})), "[Queue.a.example.com Topic.a.example.com]")
}
