package objectstore

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pgsparkd/pgsparkd/internal/memory"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// Reach gives the store of a path, if the server may go there.
type Reach struct {
	// allowed are files, folders and globs. Kept is a folder that one around it does not open up.
	allowed []string
	kept    string
	s3      *s3
	web     *web
}

// NewReach allows some paths, but not the folder kept, which may be empty.
func NewReach(allowed []string, kept string, config S3Config, disk *memory.Disk) (*Reach, error) {
	r := &Reach{s3: newS3(config, disk)}
	r.web = newWeb(r.Reaches, disk)
	for _, given := range allowed {
		location, err := Normalize(given)
		if err != nil {
			return nil, err
		}
		r.allowed = append(r.allowed, location)
	}
	var err error
	if kept != "" {
		r.kept, err = filepath.Abs(kept)
	}
	return r, err
}

// WithFolder returns a reach that has a normalized folder too. Unless config is nil, that replaces its settings for S3.
func (r *Reach) WithFolder(folder string, config *S3Config) *Reach {
	wider := *r
	wider.allowed = append(slices.Clip(r.allowed), folder)
	if config != nil {
		wider.s3 = newS3(*config, r.s3.disk)
	}
	return &wider
}

// Normalize makes a path absolute, and removes each "." and "..". Only what it returns is checked and opened.
func Normalize(location string) (string, error) {
	const longest = 4096
	scheme, rest, _ := strings.Cut(location, "://")
	switch {
	case location == "" || len(location) > longest:
		return "", pgerr.New(pgerr.InvalidName, "a path must have from 1 to %d bytes", longest)
	case !IsURL(location):
		return filepath.Abs(location)
	case scheme == "file" && strings.HasPrefix(rest, "/"):
		return filepath.Clean(rest), nil
	case scheme == "https":
		return normalizeWeb(location)
	case scheme != "s3" && scheme != "s3a":
		return "", pgerr.Unsupported("a URL that starts with %s://", scheme).
			WithHint("Give a local path, or one that starts with s3:// or https://.")
	case path.Clean("/"+rest) == "/":
		return "", pgerr.New(pgerr.InvalidName, "%q names no bucket", location)
	}
	return "s3:/" + path.Clean("/"+rest), nil
}

// Store checks a normalized path or glob. A glob must be one that was allowed, or start in a folder that is.
func (r *Reach) Store(location string) (Store, error) {
	folder, pattern := SplitGlob(location)
	if slices.Contains(r.allowed, location) || r.Reaches(location) && (pattern == "" || r.Reaches(folder) || exists(location)) {
		return r.StoreOf(location), nil
	}
	return nil, Refusal(location)
}

// exists tells a local name that only looks like a glob.
func exists(location string) bool {
	_, err := os.Lstat(location)
	return err == nil
}

// StoreOf is for a path that has been checked.
func (r *Reach) StoreOf(location string) Store {
	switch {
	case IsWeb(location):
		return r.web
	case IsURL(location):
		return r.s3
	}
	return local{r.Reaches}
}

// Refusal is the error for a path that is out of reach. It does not tell whether there is such a file.
func Refusal(location string) *pgerr.Error {
	return pgerr.New(pgerr.InsufficientPrivilege,
		"permission denied for %q: it is, or leads, outside the paths that the server may reach", location).
		WithHint("Start the server with --allow-path.")
}

// Reaches reports whether a normalized path, with its links followed, is within one that is allowed.
func (r *Reach) Reaches(location string) bool {
	if IsWeb(location) {
		// A URL with a query allows only itself, and one without allows any query.
		return slices.ContainsFunc(r.allowed, func(allowed string) bool {
			return allowed == location || IsWeb(allowed) && within(allowed, WithoutQuery(location))
		})
	}
	location = physical(location)
	isKept := r.kept != "" && within(resolve(r.kept), location)
	return slices.ContainsFunc(r.allowed, func(allowed string) bool {
		if isKept && !within(resolve(r.kept), physical(allowed)) {
			return false
		}
		folder, pattern := SplitGlob(allowed)
		below, isBelow := Below(physical(folder), location)
		return within(physical(allowed), location) || pattern != "" && isBelow && Match(pattern, below)
	})
}

func physical(location string) string {
	if IsURL(location) {
		return location
	}
	return resolve(location)
}

func within(folder, location string) bool {
	_, isBelow := Below(folder, location)
	return isBelow || folder == location
}

// SplitGlob returns the folder above the first wildcard, and the rest. There is no pattern if there is no wildcard.
func SplitGlob(location string) (folder, pattern string) {
	wildcard := strings.IndexAny(location, "*?[")
	if wildcard < 0 || IsWeb(location) {
		return location, ""
	}
	slash := strings.LastIndexByte(location[:wildcard], '/')
	return location[:max(slash, 1)], location[slash+1:]
}

// Match reports whether a pattern names a relative path, or a folder that it is in.
// A part "**" stands for any number of folders.
func Match(pattern, relative string) bool {
	names := strings.Split(relative, "/")
	// reached[i] is set if the pattern so far can name the first i names.
	reached := make([]bool, len(names)+1)
	reached[0] = true
	for part := range strings.SplitSeq(pattern, "/") {
		if part == "**" {
			for i := range names {
				reached[i+1] = reached[i+1] || reached[i]
			}
			continue
		}
		for i, name := range slices.Backward(names) {
			matches, _ := path.Match(part, name)
			reached[i+1] = reached[i] && matches
		}
		reached[0] = false
	}
	return slices.Contains(reached, true)
}

// KeptBelow returns the relative path, with a slash at its end, of the folder that is refused, if that is below root.
func (r *Reach) KeptBelow(root string) string {
	if r.kept != "" {
		if below, ok := Below(physical(root), resolve(r.kept)); ok {
			return below + "/"
		}
	}
	return ""
}

// ReachesToWrite is like Reaches, but the name itself must be within reach too:
// writing replaces a link, and not what it leads to.
func (r *Reach) ReachesToWrite(location string) bool {
	if IsURL(location) {
		return r.Reaches(location)
	}
	return r.Reaches(location) &&
		(r.Reaches(filepath.Dir(location)) ||
			physical(location) == filepath.Join(resolve(filepath.Dir(location)), filepath.Base(location)))
}
