package gitrepo

import (
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"sort"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// Tree is the files of one commit.
type Tree interface {
	// Files lists, by name, the files and symbolic links directly in folder. There are none if it does not exist. The root is ".".
	Files(folder string) ([]File, error)
}

// File is an entry of a Tree.
type File struct {
	// Path starts at the repository's root.
	Path string
	// Hash is Git's name for the content.
	Hash string
	// Read may have to ask the server, under the context of the call that gave the Tree. One request serves the whole folder.
	Read func() ([]byte, error)
}

// gitFolder matches the names that some file system takes for .git.
var gitFolder = regexp.MustCompile(`(?i)^(\.git|git~1)[. ]*(:.*)?$`)

// CheckFolder accepts "." and a clean path that stays inside a repository.
func CheckFolder(folder string) error {
	if folder == "." {
		return nil
	}
	return checkPath(folder)
}

func checkPath(name string) error {
	isInvisible := func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Cf) }
	if !utf8.ValidString(name) || strings.ContainsFunc(name, isInvisible) || strings.Contains(name, `\`) {
		return fmt.Errorf("the path %q holds a backslash or an invisible character: use plain names with / between them", name)
	}
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part == "." || part == ".." {
			return fmt.Errorf("the path %q must lead down from the repository's root, as \"clusters/prod\" does: "+
				"it can have no / at either end, and no empty, . or .. part", name)
		}
		if gitFolder.MatchString(part) {
			return fmt.Errorf("the path %q goes into .git, which Git keeps for itself: choose another", name)
		}
	}
	return nil
}

// entry is what a folder has under one name. The zero value is nothing, and also stands for an empty folder.
type entry struct {
	mode filemode.FileMode
	hash plumbing.Hash
}

func (e entry) isFolderOrNothing() bool { return e.mode == filemode.Dir || e == entry{} }

func (e entry) describe() string {
	switch e.mode {
	case filemode.Dir:
		return "a folder"
	case filemode.Symlink:
		return "a symbolic link"
	case filemode.Submodule:
		return "a submodule"
	default:
		return "a file"
	}
}

func rootOf(commit *object.Commit) entry { return entry{filemode.Dir, commit.TreeHash} }

func (d draft) list(folder entry) (map[string]entry, error) {
	if folder.mode != filemode.Dir {
		return map[string]entry{}, nil
	}
	decoded, err := object.GetTree(d, folder.hash)
	if err != nil {
		return nil, fmt.Errorf("reading the tree %s: %w", folder.hash, err)
	}
	entries := make(map[string]entry, len(decoded.Entries))
	for _, e := range decoded.Entries {
		entries[e.Name] = entry{e.Mode, e.Hash}
	}
	return entries, nil
}

func (d draft) addFolder(entries map[string]entry) (entry, error) {
	var folder object.Tree
	for name, e := range entries {
		if e != (entry{}) {
			folder.Entries = append(folder.Entries, object.TreeEntry{Name: name, Mode: e.mode, Hash: e.hash})
		}
	}
	if len(folder.Entries) == 0 {
		return entry{}, nil
	}
	sort.Sort(object.TreeEntrySorter(folder.Entries))
	hash, err := d.add(&folder)
	return entry{filemode.Dir, hash}, err
}

func notAFolder(name string, e entry) error {
	return fmt.Errorf("%q is %s in the repository, and a folder is needed there: move it, or choose another path", name, e.describe())
}

// tree reads the files under a root.
type tree struct {
	draft      draft
	root       entry
	fetchBlobs func([]plumbing.Hash) error
}

func (t tree) Files(folder string) ([]File, error) {
	if err := CheckFolder(folder); err != nil {
		return nil, err
	}
	entries, err := t.draft.list(t.root)
	walked := ""
	for name := range strings.SplitSeq(folder, "/") {
		if err != nil || name == "." {
			break
		}
		if walked = path.Join(walked, name); !entries[name].isFolderOrNothing() {
			return nil, notAFolder(walked, entries[name])
		}
		entries, err = t.draft.list(entries[name])
	}
	var files []File
	var absent []plumbing.Hash
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		e := entries[name]
		if !e.mode.IsFile() {
			continue
		}
		if _, err := t.draft.EncodedObject(plumbing.BlobObject, e.hash); err != nil {
			absent = append(absent, e.hash)
		}
		read := func() ([]byte, error) { return t.read(e.hash, absent) }
		files = append(files, File{Path: path.Join(folder, name), Hash: e.hash.String(), Read: read})
	}
	return files, err
}

func (t tree) read(hash plumbing.Hash, absentFromFolder []plumbing.Hash) ([]byte, error) {
	if _, err := t.draft.EncodedObject(plumbing.BlobObject, hash); err != nil {
		if err := t.fetchBlobs(absentFromFolder); err != nil {
			return nil, err
		}
	}
	blob, err := t.draft.EncodedObject(plumbing.BlobObject, hash)
	if err != nil {
		return nil, err
	}
	content, err := blob.Reader()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(content)
}

// change returns the root with the changes made, and the paths that really differ. It rewrites only the folders on those paths.
func (d draft) change(root entry, changes map[string][]byte) (entry, []string, error) {
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		if err := checkPath(name); err != nil {
			return root, nil, err
		}
	}
	return d.changeFolder(root, "", changes)
}

func (d draft) changeFolder(folder entry, at string, changes map[string][]byte) (entry, []string, error) {
	entries, err := d.list(folder)
	if err != nil {
		return folder, nil, err
	}
	var changed []string
	below := map[string]map[string][]byte{}
	for name, content := range changes {
		if first, rest, nested := strings.Cut(name, "/"); nested {
			if below[first] == nil {
				below[first] = map[string][]byte{}
			}
			below[first][rest] = content
			continue
		}
		before := entries[name]
		if entries[name], err = d.changeFile(before, path.Join(at, name), content); err != nil {
			return folder, nil, err
		}
		if entries[name] != before {
			changed = append(changed, path.Join(at, name))
		}
	}
	for name, changes := range below {
		if !entries[name].isFolderOrNothing() {
			return folder, nil, notAFolder(path.Join(at, name), entries[name])
		}
		var paths []string
		if entries[name], paths, err = d.changeFolder(entries[name], path.Join(at, name), changes); err != nil {
			return folder, nil, err
		}
		changed = append(changed, paths...)
	}
	if len(changed) == 0 {
		return folder, nil, nil
	}
	folder, err = d.addFolder(entries)
	return folder, changed, err
}

func (d draft) changeFile(before entry, name string, content []byte) (entry, error) {
	mode := before.mode
	if before == (entry{}) {
		mode = filemode.Regular
	}
	if mode != filemode.Regular && mode != filemode.Executable {
		return before, fmt.Errorf("%q is %s in the repository, and only a file can be written or removed: move it", name, before.describe())
	}
	if content == nil {
		return entry{}, nil
	}
	hash, err := d.addBlob(content)
	return entry{mode, hash}, err
}
