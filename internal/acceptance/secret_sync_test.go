package acceptance

import (
	"fmt"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

func (w *world) putSecret(cluster *sandbox.Cluster, name, data string) {
	w.Helper()
	w.put(cluster, fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: %s, namespace: GROUP}, stringData: {%s}}`, name, data))
}

func TestSecretSync(t *testing.T) {
	w := newWorld(t)
	declare := func(keys string) *world {
		return w.config(`resource "idp_secret_sync" "this" {
		  cluster          = "argocd"
		  namespace        = "GROUP-app"
		  name             = "db"
		  keys             = %s
		  rename           = { password = "DB_PASSWORD" }
		  create_namespace = true
		  source {
		    namespace = "GROUP"
		    name      = "db"
		  }
		}`, keys)
	}
	ref := kube.Secret.Named(w.group+"-app", "db")
	copied := func() string {
		secret := w.get(platform.Hub, ref)
		return fmt.Sprint(len(kube.Map(secret.Object, "data")), " ", kube.SecretValue(secret, "DB_PASSWORD"))
	}
	w.putSecret(plane, "db", "user: "+sandbox.Marker)
	declare(`["password", "user"]`).interruptAt("apply", "has no value for").exits(1, `has no value for "password" yet; its keys are ["user"]`)

	const whole = "user: u, other: x, password: " + sandbox.Marker
	w.putSecret(plane, "db", whole+"1")
	declare(`["password", "user"]`).apply()
	w.equal("the copy", copied(), "2 "+sandbox.Marker+"1")
	w.planIsEmpty()

	w.putSecret(plane, "db", whole+"2")
	w.apply("write_id", "1 changed")
	w.equal("the copy", copied(), "2 "+sandbox.Marker+"2")
	declare(`["password"]`).apply("1 changed")
	w.equal("the copy", copied(), "1 "+sandbox.Marker+"2")

	w.importsWithGeneratedConfig("idp_secret_sync argocd,GROUP-app,db")
	declare(`["password"]`).run("destroy")
	w.expectExists(platform.Hub, ref, false)
	w.expectExists(platform.Hub, kube.Namespace.Named("", ref.Namespace), true)
}
