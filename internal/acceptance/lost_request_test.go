package acceptance

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// lateReplies stands between Argo CD's controller and the hub. The controller puts the reply to each of its patches
// in its cache, so a reply that comes after someone else's write makes it forget that write.
type lateReplies struct {
	// awaited holds, by the name of an Application, the test for the write that is to be forgotten.
	awaited sync.Map
}

func (l *lateReplies) intercept(rw http.ResponseWriter, req *http.Request, next http.Handler) {
	name := path.Base(req.URL.Path)
	var written any
	if req.Method == http.MethodPatch {
		patch, _ := io.ReadAll(req.Body)
		req.Body = io.NopCloser(bytes.NewReader(patch))
		if answersRefresh(patch) {
			written, _ = l.awaited.LoadAndDelete(name)
		}
	}
	isWritten, holds := written.(func(*kube.Object) bool)
	if !holds {
		next.ServeHTTP(rw, req)
		return
	}
	reply := httptest.NewRecorder()
	next.ServeHTTP(reply, req)
	_ = wait.PollUntilContextCancel(req.Context(), pollInterval, true, func(ctx context.Context) (bool, error) {
		app, err := platform.Hub.Get(ctx, kinds.Application.Named("argocd", name))
		return err == nil && isWritten(app), err
	})
	time.Sleep(time.Second) // The controller's watch has to bring the write first.
	maps.Copy(rw.Header(), reply.Header())
	rw.WriteHeader(reply.Code)
	_, _ = reply.Body.WriteTo(rw)
}

func answersRefresh(patch []byte) bool {
	return bytes.Contains(patch, []byte(`"`+kinds.RefreshAnnotation+`":null`)) || bytes.Contains(patch, []byte(`"annotations":null`))
}

// lose holds back the reply to the patch with which the controller next answers a refresh of app, until isWritten.
func (l *lateReplies) lose(app kube.Ref, isWritten func(*kube.Object) bool) {
	l.awaited.Store(app.Name, isWritten)
}

// refreshAndLose is lose with a patch of the controller's that is under way when it returns.
func (l *lateReplies) refreshAndLose(w *world, app kube.Ref, isWritten func(*kube.Object) bool) {
	w.Helper()
	l.lose(app, isWritten)
	w.ok(platform.Refresh(w.Context(), app))
	_, yetToCome := l.awaited.Load(app.Name)
	w.equal("whether a reply is held back", !yetToCome, true)
}

func asksForRefresh(app *kube.Object) bool {
	return kube.Annotation(app, kinds.RefreshAnnotation) != ""
}

// TestRequestsThatArgoCDLoses restarts a part of the shared Argo CD, so it runs alone, before the others.
// Each timeout is shorter than the time after which Argo CD looks at an Application by itself.
func TestRequestsThatArgoCDLoses(t *testing.T) {
	needServers(t)
	var replies lateReplies
	proxy := platform.NewProxy(platform.Hub.URL)
	proxy.Intercept(replies.intercept)
	restartAt := func(url string) {
		if err := platform.ArgoCD.RestartControllerAt(context.WithoutCancel(t.Context()), url); err != nil {
			t.Fatal(err)
		}
	}
	restartAt(proxy.URL)
	t.Cleanup(func() { restartAt(platform.Hub.URL) })

	declare := func(w *world, more string) *world {
		return w.config(hubApplication(more+`
		  timeouts {
		    update = "100s"
		    delete = "100s"
		  }`, `path = "app"`))
	}
	created := func(t *testing.T, more string) *world {
		w := newWorld(t)
		w.commit(map[string]string{"app/a.yaml": configMapYAML("a", "1")})
		declare(w, more).apply()
		return w
	}
	t.Run("an update", func(t *testing.T) {
		w := created(t, automated)
		replies.refreshAndLose(w, w.app("GROUP"), func(app *kube.Object) bool { return app.GetLabels()["release"] == "2" })
		w.commit(map[string]string{"app/a.yaml": configMapYAML("a", "2")})
		declare(w, automated+`labels = { release = "2" }`).apply("1 changed")
		w.equal("the value", w.onHub("a"), "2")
	})
	t.Run("a sync", func(t *testing.T) {
		w := created(t, `sync_triggers = { v = "1" }`)
		w.config(`action "idp_argocd_sync" "this" {
		  config {
		    application = "GROUP"
		    timeouts { invoke = "100s" }
		  }
		}`)
		w.commit(map[string]string{"app/a.yaml": configMapYAML("a", "2")})
		replies.lose(w.app("GROUP"), func(app *kube.Object) bool { return app.Object["operation"] != nil })
		w.start("apply", "-invoke=action.idp_argocd_sync.this").exits(0)
		w.equal("the value", w.onHub("a"), "2")
	})
	t.Run("a deletion", func(t *testing.T) {
		w := created(t, `sync_triggers = { v = "1" }`+"\n"+`on_destroy = "delete_workloads"`)
		replies.refreshAndLose(w, w.app("GROUP"), func(app *kube.Object) bool { return app.GetDeletionTimestamp() != nil })
		w.run("destroy")
		w.expectExists(platform.Hub, w.configMap("a"), false)
	})
	t.Run("a take-back", func(t *testing.T) {
		w := newWorld(t)
		manifest := configMapYAML("a", "1")
		declare := func(managedBy string) *world {
			return w.config(anyObject("this", manifest, onTheHub+`managed_by = %q`+"\n"+`timeouts { update = "100s" }`), managedBy)
		}
		declare("terraform").apply()
		w.gitSyncs(manifest, "")
		declare("gitops").apply("1 changed")
		replies.refreshAndLose(w, w.app("GROUP-git"), asksForRefresh)
		w.commit(map[string]string{"git/object.yaml": "", "git/.gitkeep": "\n"})
		declare("terraform").apply("1 changed")
		w.expectManager(platform.Hub, w.configMap("a"), kinds.ArgoCDFieldManager, false)
	})
}
