package gitrepo

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/go-git/go-git/v5/plumbing"
	"golang.org/x/crypto/ssh"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// The author of a commit, unless Config names another.
const (
	DefaultAuthorName  = "terraform-provider-idp"
	DefaultAuthorEmail = "terraform-provider-idp@noreply.invalid"
)

// Config says where a repository is and how to sign in. Only URL and Branch are required.
type Config struct {
	URL    string
	Branch string
	// ReviewBranch takes the commits in place of Branch, for someone to merge.
	ReviewBranch string

	Username      string
	Password      string
	SSHPrivateKey string
	// KnownHosts is the text of a known_hosts file.
	KnownHosts    string
	CACertificate string

	AuthorName  string
	AuthorEmail string
}

// Check finds what is wrong without asking the server. Its errors quote no credential.
func (c Config) Check() error { return c.CheckWithout() }

// CheckWithout is Check for a time when the named settings, such as "repo_url", are still to come and so are empty.
func (c Config) CheckWithout(pending ...string) error {
	missing := func(name, value string) bool { return value == "" && !slices.Contains(pending, name) }
	switch {
	case missing("repo_url", c.URL):
		return errors.New("repo_url is empty: give the repository's HTTPS or SSH URL")
	case missing("branch", c.Branch):
		return errors.New("branch is empty: name the branch that Argo CD syncs")
	case c.ReviewBranch != "" && c.ReviewBranch == c.Branch:
		return fmt.Errorf("review_branch and branch are both %q: name another review_branch, or remove it to push to branch", c.Branch)
	case isBelow(c.ReviewBranch, c.Branch) || isBelow(c.Branch, c.ReviewBranch):
		return fmt.Errorf("one repository cannot have both the branches %q and %q: name another review_branch", c.Branch, c.ReviewBranch)
	case c.Password != "" && c.SSHPrivateKey != "":
		return errors.New("set only one of password and ssh_private_key")
	case strings.ContainsFunc(c.Username+c.Password, unicode.IsControl):
		return errors.New("username or password holds a line break or another control character: use trimspace() if it comes from a file")
	case strings.Contains(c.Username, ":"):
		return errors.New("username holds a colon: give the password or token in password")
	}
	_, keyErr := c.signer()
	_, rootsErr := c.roots()
	_, hostsErr := parseKnownHosts(c.KnownHosts)
	err := cmp.Or(checkBranch("branch", c.Branch), checkBranch("review_branch", c.ReviewBranch),
		checkAuthor("author_name", c.AuthorName), checkAuthor("author_email", c.AuthorEmail), keyErr, rootsErr, hostsErr)
	if err != nil || c.URL == "" {
		return err
	}
	at, err := parseAddress(c.URL)
	if err != nil {
		return err
	}
	if at.scheme == schemeSSH {
		return c.checkForSSH(at, missing)
	}
	return c.checkForHTTP(missing)
}

func (c Config) checkForHTTP(missing func(name, value string) bool) error {
	switch {
	case c.SSHPrivateKey != "" || c.KnownHosts != "":
		return errors.New("ssh_private_key and known_hosts are for SSH, and repo_url is not an SSH URL: " +
			"use one such as git@host:team/repo.git, or give username and password")
	case c.Username != "" && missing("password", c.Password):
		return errors.New("username is set and password is empty: give the password or an access token")
	}
	return nil
}

func (c Config) checkForSSH(at address, missing func(name, value string) bool) error {
	switch {
	case c.Password != "" || c.CACertificate != "":
		return errors.New("password and ca_certificate are for HTTPS, and repo_url is an SSH URL: " +
			"use an https:// URL, or give ssh_private_key and known_hosts")
	case missing("ssh_private_key", c.SSHPrivateKey):
		return errors.New("repo_url is an SSH URL, so it needs ssh_private_key: no SSH agent and no file in ~/.ssh is used")
	case missing("known_hosts", c.KnownHosts):
		return fmt.Errorf("repo_url is an SSH URL, so it needs known_hosts: %s", keyscanAdvice(at))
	case c.KnownHosts == "":
		return nil
	}
	_, err := hostKeysFor(at, c.KnownHosts)
	return err
}

func isBelow(branch, other string) bool { return other != "" && strings.HasPrefix(branch, other+"/") }

func checkBranch(setting, name string) error {
	if short, isFull := strings.CutPrefix(name, "refs/heads/"); isFull {
		return fmt.Errorf("%s takes a branch's short name: write %q", setting, short)
	}
	if name == "HEAD" || (name != "" && plumbing.NewBranchReferenceName(name).Validate() != nil) {
		return fmt.Errorf("%s is %q, which Git does not allow as the name of a branch: give a name such as \"main\"", setting, name)
	}
	return nil
}

func checkAuthor(setting, value string) error {
	if strings.ContainsAny(value, "<>") || strings.ContainsFunc(value, unicode.IsControl) {
		return fmt.Errorf("%s holds <, > or a line break, which a commit's author cannot: remove it", setting)
	}
	return nil
}

// signer is nil if there is no key.
func (c Config) signer() (signer ssh.Signer, err error) {
	if c.SSHPrivateKey == "" {
		return signer, nil
	}
	key, err := kube.CleanPEM("ssh_private_key", c.SSHPrivateKey)
	if err != nil {
		return nil, err
	}
	signer, err = ssh.ParsePrivateKey(key)
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
		return nil, errors.New("ssh_private_key has a passphrase: give a key that has none")
	} else if err != nil {
		return nil, errors.New("ssh_private_key is not a private key: give an Ed25519, ECDSA or RSA key as ssh-keygen writes it")
	}
	return signer, nil
}

// roots is nil, which stands for the system's, if there is no CA.
func (c Config) roots() (roots *x509.CertPool, err error) {
	if c.CACertificate == "" {
		return roots, nil
	}
	bundle, err := kube.CleanPEM("ca_certificate", c.CACertificate)
	if err != nil {
		return nil, err
	}
	if roots = x509.NewCertPool(); !roots.AppendCertsFromPEM(bundle) {
		return nil, errors.New("ca_certificate holds no certificate: give the text that starts with -----BEGIN CERTIFICATE-----")
	}
	return roots, nil
}
