package carrier

import (
	"crypto/sha256"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/gitrepo"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// folder is the files of one cluster at one commit.
type folder struct {
	path  string
	files []file
	// holders has the file of each object, whatever the file's name. A person may have renamed it, or written it.
	holders map[identity]file
}

type file struct {
	path string
	content
}

type content struct {
	objects []*kube.Object
	// unread means that a document could not be parsed. Argo CD is less strict, and may find an object in it.
	unread bool
}

// identity is the same for every version of an object's API.
type identity struct{ group, kind, namespace, name string }

func identityOf(obj *kube.Object) identity {
	return identity{obj.GroupVersionKind().Group, obj.GetKind(), obj.GetNamespace(), obj.GetName()}
}

func (f file) object(id identity) *kube.Object {
	return f.objects[slices.IndexFunc(f.objects, func(obj *kube.Object) bool { return identityOf(obj) == id })]
}

func (c *Carrier) read(tree gitrepo.Tree, at string) (folder, error) {
	entries, err := tree.Files(at)
	f := folder{path: at, holders: map[identity]file{}}
	for _, entry := range entries {
		content, err := c.contentOf(entry)
		if err != nil {
			return folder{}, err
		}
		found := file{path: entry.Path, content: content}
		f.files = append(f.files, found)
		for _, obj := range found.objects {
			f.holders[identityOf(obj)] = found
		}
	}
	return f, err
}

func (c *Carrier) contentOf(entry gitrepo.File) (content, error) {
	if !slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(entry.Path)) {
		return content{}, nil
	}
	known, _ := c.parsed.Load(entry.Hash)
	found, ok := known.(content)
	if ok {
		return found, nil
	}
	text, err := entry.Read()
	if err != nil {
		return content{}, err
	}
	// A file that is no manifest holds no object. If it troubles Argo CD, the wait for the sync says so.
	for _, document := range kube.SplitDocuments(string(text)) {
		objects, err := document.Objects()
		found.objects, found.unread = append(found.objects, objects...), found.unread || err != nil
	}
	c.parsed.Store(entry.Hash, found)
	return found, nil
}

func (f folder) has(name string) bool {
	return slices.ContainsFunc(f.files, func(other file) bool { return strings.EqualFold(path.Base(other.path), name) })
}

func (f folder) holds(flip lifecycle.Flip) bool {
	_, found := f.holders[identityOf(flip.Live)]
	return found
}

// pathOf returns the file that has the object, or else the one that it would get.
func (f folder) pathOf(flip lifecycle.Flip) string {
	if holder, found := f.holders[identityOf(flip.Live)]; found {
		return holder.path
	}
	return f.path + "/" + fileName(identityOf(flip.Live))
}

// unsafeInName matches the separator, and all that some file system would refuse or take for another letter.
var unsafeInName = regexp.MustCompile(`[^a-z0-9.-]`)

// fileName is <kind>[.<group>]_[<namespace>_]<name>.yaml. Two objects never have the same one.
func fileName(id identity) string {
	const maxStem = 255 - len(".yaml")
	parts := []string{strings.TrimSuffix(strings.ToLower(id.kind)+"."+id.group, "."), id.namespace, id.name}
	stem := strings.Join(kube.MapSlice(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), func(part string) string {
		return unsafeInName.ReplaceAllStringFunc(part, func(char string) string {
			return "%" + strings.ReplaceAll(fmt.Sprintf("% x", char), " ", "%")
		})
	}), "_")
	if len(stem) > maxStem {
		digest := fmt.Sprintf("~%.8x", sha256.Sum256([]byte(stem)))
		stem = stem[:maxStem-len(digest)] + digest
	}
	return stem + ".yaml"
}

// additions returns the files that the folder lacks. It refuses to overwrite any.
func (f folder) additions(flips []lifecycle.Flip) (map[string][]byte, error) {
	for _, name := range []string{"kustomization.yaml", "kustomization.yml", "Kustomization", "Chart.yaml"} {
		if f.has(name) {
			return nil, lifecycle.Refusef("%s has a %s, so Argo CD would not read a plain manifest there. %s", f.path, name, useOwnFolder)
		}
	}
	added := map[string][]byte{}
	for _, flip := range flips {
		id, at := identityOf(flip.Live), f.pathOf(flip)
		if holder, found := f.holders[id]; found {
			if fields := flip.DiffersFrom(holder.object(id)); len(fields) > 0 {
				return nil, lifecycle.Refusef("%s already holds %s, and the provider never overwrites a file. "+
					"It differs from the configuration in:\n\n  %s\n\nMake the two agree or remove the file, and run again",
					at, flip.Ref(), strings.Join(fields, "\n  "))
			}
			continue
		}
		if f.has(path.Base(at)) {
			return nil, lifecycle.Refusef("%s exists and does not hold %s, and the provider never overwrites a file. Rename it, and run again",
				at, flip.Ref())
		}
		text, err := lifecycle.Manifest(flip.Committed())
		if err != nil {
			return nil, err
		}
		added[at] = []byte(text)
	}
	return added, nil
}

const useOwnFolder = "Set the gitops block's path to a folder of its own, and sync that with the module gitops-carrier"

// removals returns the change that removes each file which holds nothing but objects of flips.
func (f folder) removals(flips []lifecycle.Flip) map[string][]byte {
	leaving := map[identity]bool{}
	for _, flip := range flips {
		leaving[identityOf(flip.Live)] = true
	}
	removed := map[string][]byte{}
	for _, file := range f.files {
		stays := file.unread || slices.ContainsFunc(file.objects, func(obj *kube.Object) bool { return !leaving[identityOf(obj)] })
		if len(file.objects) > 0 && !stays {
			removed[file.path] = nil
		}
	}
	if len(removed) > 0 && len(removed) == len(f.files) {
		// An ApplicationSet deletes the Application of a folder that is gone.
		removed[f.path+"/"+gitrepo.Placeholder] = []byte{}
	}
	return removed
}
