package gitrepo

import (
	"bytes"
	"maps"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/memory"
)

// store holds, in memory, objects that the server is known to have. A commit is there with all of its trees,
// and perhaps without its parents or the contents of its files.
type store struct {
	mu      sync.RWMutex
	objects map[plumbing.Hash]plumbing.EncodedObject
	commits map[plumbing.Hash]*object.Commit
}

func newStore() *store {
	return &store{objects: map[plumbing.Hash]plumbing.EncodedObject{}, commits: map[plumbing.Hash]*object.Commit{}}
}

// object is nil if we do not have it.
func (s *store) object(hash plumbing.Hash) plumbing.EncodedObject {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.objects[hash]
}

// commit is nil if we do not have it.
func (s *store) commit(hash plumbing.Hash) *object.Commit {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.commits[hash]
}

// edges tells a server what we have: the commits that have no child here, and those that lack a parent.
func (s *store) edges() (newest, shallow []plumbing.Hash) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	isParent := map[plumbing.Hash]bool{}
	for hash, commit := range s.commits {
		for _, parent := range commit.ParentHashes {
			isParent[parent] = true
			if s.commits[parent] == nil {
				shallow = append(shallow, hash)
			}
		}
	}
	for hash := range s.commits {
		if !isParent[hash] {
			newest = append(newest, hash)
		}
	}
	return newest, shallow
}

// addPack adds all of a pack or none of it.
func (s *store) addPack(pack []byte) error {
	arrived := s.newDraft()
	parser, err := packfile.NewParserWithStorage(packfile.NewScanner(bytes.NewReader(pack)), arrived)
	if err != nil {
		return err
	}
	if _, err := parser.Parse(); err != nil {
		return err
	}
	commits := map[plumbing.Hash]*object.Commit{}
	for hash, encoded := range arrived.Commits {
		if commits[hash], err = object.DecodeCommit(nil, encoded); err != nil {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.Copy(s.objects, arrived.Objects)
	maps.Copy(s.commits, commits)
	return nil
}

// draft holds new objects on top of the store, for one goroutine.
type draft struct {
	*memory.ObjectStorage
	store *store
}

func (s *store) newDraft() draft { return draft{&memory.NewStorage().ObjectStorage, s} }

// EncodedObject also finds what is in the store, such as the base of a delta.
func (d draft) EncodedObject(kind plumbing.ObjectType, hash plumbing.Hash) (plumbing.EncodedObject, error) {
	if stored := d.store.object(hash); stored != nil {
		return stored, nil
	}
	return d.ObjectStorage.EncodedObject(kind, hash)
}

func (d draft) add(value interface {
	Encode(plumbing.EncodedObject) error
}) (plumbing.Hash, error) {
	encoded := d.NewEncodedObject()
	if err := value.Encode(encoded); err != nil {
		return plumbing.ZeroHash, err
	}
	return d.SetEncodedObject(encoded)
}

func (d draft) addBlob(content []byte) (plumbing.Hash, error) {
	blob := &plumbing.MemoryObject{}
	blob.SetType(plumbing.BlobObject)
	_, _ = blob.Write(content)
	return d.SetEncodedObject(blob)
}

// pack encodes the new objects that a commit needs, and leaves out the steps on the way to it.
func (d draft) pack(commit plumbing.Hash) ([]byte, error) {
	var needed []plumbing.Hash
	seen := map[plumbing.Hash]bool{}
	for queue := []plumbing.Hash{commit}; len(queue) > 0; queue = queue[1:] {
		hash := queue[0]
		if d.Objects[hash] == nil || seen[hash] {
			continue
		}
		seen[hash], needed = true, append(needed, hash)
		decoded, err := object.DecodeObject(d, d.Objects[hash])
		if err != nil {
			return nil, err
		}
		switch decoded := decoded.(type) {
		case *object.Commit:
			queue = append(append(queue, decoded.TreeHash), decoded.ParentHashes...)
		case *object.Tree:
			for _, entry := range decoded.Entries {
				queue = append(queue, entry.Hash)
			}
		}
	}
	var pack bytes.Buffer
	_, err := packfile.NewEncoder(&pack, d, false).Encode(needed, 0)
	return pack.Bytes(), err
}
