package rest

import (
	"net/http"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

func TestRepositoryUpdateSendsWhatIsTheRepositorysOwn(t *testing.T) {
	const settings = `"repo":"` + chartsURL + `","name":"Charts","username":"git","proxy":"http://p","noProxy":"n","githubAppID":1,
		"useAzureWorkloadIdentity":true,"forceHttpBasicAuth":true,"depth":3,"insecure":true,"connectionState":{"status":"Successful"}`
	for name, c := range map[string]struct {
		listed string
		want   kube.Fields
	}{
		"settings with no argument keep their types": {settings, kube.Fields{
			"repo": chartsURL, "name": "Charts", "enableLfs": true, "depth": 3.0,
			"proxy": "http://p", "noProxy": "n", "githubAppID": 1.0, "useAzureWorkloadIdentity": true, "forceHttpBasicAuth": true,
		}},
		"a template's are left out": {
			settings + `,"inheritedCreds":true`, kube.Fields{"repo": chartsURL, "name": "Charts", "enableLfs": true, "depth": 3.0},
		},
	} {
		t.Run(name, func(t *testing.T) {
			client, writes := recordWrites(t, ok(`{"items":[{`+c.listed+`}]}`), ok(`{"repo":"`+chartsURL+`"}`))
			patch := argocd.Repository{URL: chartsURL, EnableLFS: true}.ShownByAPI().Secret("argocd").Object
			kube.Set(patch, nil, "data", "insecure")
			for _, patch := range []kube.Fields{patch, {"metadata": kube.Fields{"annotations": nil}}} {
				if _, err := client.Patch(t.Context(), repositoryRef, patch); err != nil {
					t.Fatal(err)
				}
			}
			wantWrites(t, writes, write{"POST /repositories?upsert=true", c.want})
		})
	}
}

func TestANamesakeIsNotTheRepository(t *testing.T) {
	name := repositoryRef.Name
	client, _ := script{"GET /repositories": ok(`{"items":[{"repo":"https://elsewhere.example.com","name":"` + name + `"},
		{"repo":"` + chartsURL + `","project":"other","name":"` + name + `"}]}`)}.client(t)
	if err := client.Delete(t.Context(), repositoryRef, ""); kube.Classify(err) != kube.Gone {
		t.Errorf("got %v, want the repository to be gone", err)
	}
}

func TestADeleteOfATemplateIsNotRepeated(t *testing.T) {
	const remove = "DELETE /repocreds/https%3A%2F%2Fgit.example.com%2Fcharts"
	client, counts := script{"GET /repocreds": ok(`{"items":[{"url":"` + chartsURL + `"}]}`), remove: {http.StatusBadGateway, ""}}.client(t)
	err := client.Delete(t.Context(), kube.Secret.Named("argocd", argocd.Repository{URL: chartsURL, Template: true}.RESTName()), "")
	if err == nil || counts[remove] != 1 {
		t.Errorf("got %v after %d deletes, want an error after 1", err, counts[remove])
	}
}

func TestOnlyTheFirstReadOfARepositoryListsThemAll(t *testing.T) {
	const list, one = "GET /repositories", "GET /repositories/https%3A%2F%2Fgit.example.com%2Fcharts?appProject="
	answers := script{list: ok(`{"items":[{"repo":"` + chartsURL + `"}]}`), one: ok(`{"repo":"` + chartsURL + `"}`)}
	client, counts := answers.client(t)
	for range 3 {
		if _, err := client.Get(t.Context(), repositoryRef); err != nil {
			t.Fatal(err)
		}
	}
	if counts[list] != 1 {
		t.Errorf("got %d lists, want 1", counts[list])
	}

	inAnotherProject := `{"repo":"` + chartsURL + `","project":"other"}`
	answers[list], answers[one] = ok(`{"items":[`+inAnotherProject+`]}`), ok(inAnotherProject)
	if _, err := client.Get(t.Context(), repositoryRef); kube.Classify(err) != kube.Gone {
		t.Errorf("got %v, want the repository to be gone", err)
	}
}
