package server

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/pgsparkd/pgsparkd/storage/datadir"
)

// noData, as the value of --data, keeps what is made with SQL in memory alone.
const noData = "none"

// useDefaultData sets DataDir to the folder for the working folder and a port. Unless
// that has data already, it is made at the first change that must last.
func (c *Config) useDefaultData(port int, isAnyPort bool) {
	path, err := defaultDataDir(port)
	if err != nil {
		c.Log.Warn().Err(err).Msg("there is no place for a data folder, so changes will fail: give --data DIR or --data none")
		c.makeDataDir = func() (datadir.Folder, error) { return nil, err }
		return
	}
	if isAnyPort { // the port says nothing of which server this is, so what another left under it must not be taken up
		path += time.Now().UTC().Format("-20060102T150405.000")
		c.Log.Warn().Str("data", path).
			Msg("with port 0 each start has a new data folder: to open this one again, give it as --data")
	}
	c.DataDir, c.dataHome = path, filepath.Dir(path)
	log := c.Log.With().Str("data", path).Logger()
	if datadir.HasData(path) {
		log.Info().Msg("opening the data folder")
		return
	}
	log.Info().Msg("the data folder will be made at the first change that must last")
	c.makeDataDir = func() (datadir.Folder, error) {
		log.Info().Msg("making the data folder")
		return datadir.OpenFolder(path)
	}
}

// defaultDataDir has a name such as shop-1f0c9a2b7d3e4f56-5432:
// the working folder's name, a hash of its whole path, and the port.
// Servers find their data by it, so it must never change.
func defaultDataDir(port int) (string, error) {
	home, err := userDataDir()
	if err != nil {
		return "", err
	}
	working, err := os.Getwd()
	if err == nil {
		working, err = filepath.EvalSymlinks(working)
	}
	if err != nil {
		return "", err
	}
	hash := sha256.Sum256([]byte(working))
	_, name := filepath.Split(working)
	return filepath.Join(home, "pgsparkd", fmt.Sprintf("%.40s-%x-%d", name, hash[:8], port)), nil
}

// userDataDir is the counterpart of [os.UserConfigDir] that the standard library lacks.
func userDataDir() (string, error) {
	if dir := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(dir) {
		return dir, nil
	}
	home, err := os.UserHomeDir()
	if runtime.GOOS == "darwin" {
		return filepath.Join(home, "Library", "Application Support"), err
	}
	return filepath.Join(home, ".local", "share"), err
}
