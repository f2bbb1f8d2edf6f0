package kubetest

import (
	"strconv"

	"k8s.io/apimachinery/pkg/watch"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Mirror repeats an event of another API server. Unlike Put it keeps the object's UID, generation, times and managedFields.
func (s *Store) Mirror(event watch.EventType, obj *kube.Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.version++
	key := keyOf(kube.RefOf(obj))
	c := change{version: s.version, before: s.objects[key]}
	if event == watch.Deleted {
		delete(s.objects, key)
	} else {
		c.after = obj.DeepCopy()
		c.after.SetResourceVersion(strconv.Itoa(s.version))
		s.objects[key] = c.after
	}
	s.publish(c)
}
