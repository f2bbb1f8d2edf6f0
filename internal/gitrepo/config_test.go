package gitrepo

import "testing"

func TestCheck(t *testing.T) {
	t.Parallel()
	const https, scp = "https://git.example.com/team/repo.git", "git@git.example.com:team/repo.git"
	key, hosts := newPrivateKey(t, ""), "git.example.com "+authorizedKey(t)
	for name, test := range map[string]struct {
		config Config
		want   string
	}{
		"a token alone":       {Config{URL: https, Password: password}, ""},
		"a user in the URL":   {Config{URL: "https://org@dev.example.com/org/My%20Project/_git/repo", Password: password}, ""},
		"SSH as scp has it":   {Config{URL: scp, SSHPrivateKey: key, KnownHosts: hosts}, ""},
		"SSH with its port":   {Config{URL: "ssh://git@git.example.com:22/repo", SSHPrivateKey: key, KnownHosts: hosts}, ""},
		"HTTP on loopback":    {Config{URL: "http://127.0.0.1:3000/repo.git"}, ""},
		"no URL":              {Config{}, "repo_url is empty"},
		"HTTP":                {Config{URL: "http://git.example.com/repo.git"}, "plain HTTP"},
		"a file":              {Config{URL: "file:///srv/repo.git"}, "must be an HTTPS or SSH URL"},
		"no scheme":           {Config{URL: "git.example.com/team/repo.git"}, "must be an HTTPS or SSH URL"},
		"a password in it":    {Config{URL: "https://ci:" + password + "@git.example.com/repo.git"}, "holds a credential"},
		"a module's source":   {Config{URL: https + "?ref=main"}, "query or a fragment"},
		"a line break":        {Config{URL: https + "\n"}, "trimspace()"},
		"no repository":       {Config{URL: "git@git.example.com:"}, "names a host and no repository"},
		"a full ref":          {Config{URL: https, Branch: "refs/heads/main"}, `write "main"`},
		"HEAD":                {Config{URL: https, Branch: "HEAD"}, "does not allow"},
		"a slash first":       {Config{URL: https, Branch: "/main"}, "does not allow"},
		"a bad review branch": {Config{URL: https, ReviewBranch: "hand over"}, "review_branch is"},
		"the same branch":     {Config{URL: https, ReviewBranch: "main"}, "are both"},
		"a nested branch":     {Config{URL: https, ReviewBranch: "main/review"}, "cannot have both"},
		"no password":         {Config{URL: https, Username: "ci"}, "password is empty"},
		"a token from a file": {Config{URL: https, Password: password + "\n"}, "trimspace()"},
		"both in username":    {Config{URL: https, Username: "ci:" + password}, "colon"},
		"a key for HTTPS":     {Config{URL: https, SSHPrivateKey: key}, "are for SSH"},
		"a password for SSH":  {Config{URL: scp, Password: password}, "are for HTTPS"},
		"no key":              {Config{URL: scp, KnownHosts: hosts}, "needs ssh_private_key"},
		"no host keys":        {Config{URL: scp, SSHPrivateKey: key}, "`ssh-keyscan git.example.com`"},
		"a public key":        {Config{URL: scp, SSHPrivateKey: authorizedKey(t), KnownHosts: hosts}, "ssh_private_key is not PEM"},
		"a passphrase":        {Config{URL: scp, SSHPrivateKey: newPrivateKey(t, "open"), KnownHosts: hosts}, "has a passphrase"},
		"a key as the CA":     {Config{URL: https, CACertificate: key}, "holds no certificate"},
		"a whole signature":   {Config{URL: https, AuthorName: "CI <ci@example.com>"}, "author_name holds"},
	} {
		t.Run(name, func(t *testing.T) {
			if test.config.Branch == "" {
				test.config.Branch = "main"
			}
			if err := test.config.Check(); test.want == "" {
				ok(t, err)
			} else {
				wantError(t, err, test.want)
			}
		})
	}
}

func TestSameRepository(t *testing.T) {
	t.Parallel()
	for other, want := range map[string]bool{
		"https://git.example.com/team/repo":             true,
		"https://ci@GIT.example.com:443/team/repo.git/": true,
		"https://git.example.com/Team/Repo.git":         true,
		"git@git.example.com:team/repo.git":             true,
		"ssh://git@git.example.com:2222/team/repo":      true,
		"https://git.example.com:8443/team/repo.git":    false,
		"https://git.example.com/team/repo2.git":        false,
		"https://other.example.com/team/repo.git":       false,
		"": false,
	} {
		if got := SameRepository("https://git.example.com/team/repo.git", other); got != want {
			t.Errorf("%q: got %t", other, got)
		}
	}
}
