package server

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/trellis-store/trellis/internal/config"
)

// credentials are the TLS files, read again when they change so that certificates
// can be renewed without a restart.
type credentials struct {
	cfg    *config.Config
	logger *slog.Logger

	mu      sync.Mutex
	stamp   string
	current *tls.Config
}

func tlsConfig(cfg *config.Config, logger *slog.Logger) (*tls.Config, error) {
	c := &credentials{cfg: cfg, logger: logger}
	c.stamp = c.fileStamp()
	var err error
	if c.current, err = c.read(); err != nil {
		return nil, fmt.Errorf("tls-port: %w", err)
	}
	return &tls.Config{GetConfigForClient: c.latest}, nil
}

func (c *credentials) latest(*tls.ClientHelloInfo) (*tls.Config, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if stamp := c.fileStamp(); stamp != c.stamp {
		c.stamp = stamp
		if renewed, err := c.read(); err != nil {
			c.logger.Warn("the TLS files have changed but cannot be used; keeping the old ones", "error", err)
		} else {
			c.current = renewed
		}
	}
	return c.current, nil
}

func (c *credentials) fileStamp() string {
	var stamp strings.Builder
	for _, v := range []*config.Text{&c.cfg.TLSCertFile, &c.cfg.TLSKeyFile, &c.cfg.TLSCAFile, &c.cfg.TLSCADir} {
		if info, err := os.Stat(c.cfg.Path(v)); err == nil {
			fmt.Fprintln(&stamp, info.ModTime().UnixNano(), info.Size())
		}
	}
	return stamp.String()
}

func (c *credentials) read() (*tls.Config, error) {
	cfg := c.cfg
	if cfg.TLSCertFile.String() == "" || cfg.TLSKeyFile.String() == "" {
		return nil, errors.New("tls-cert-file and tls-key-file are needed")
	}
	pair, err := tls.LoadX509KeyPair(cfg.Path(&cfg.TLSCertFile), cfg.Path(&cfg.TLSKeyFile))
	if err != nil {
		return nil, err
	}
	out := &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}
	if protocols := strings.Fields(strings.ToLower(cfg.TLSProtocols.String())); len(protocols) > 0 {
		if !slices.Contains(protocols, "tlsv1.2") {
			out.MinVersion = tls.VersionTLS13
		} else if !slices.Contains(protocols, "tlsv1.3") {
			out.MaxVersion = tls.VersionTLS12
		}
	}
	switch cfg.TLSAuthClients.String() {
	case "no":
		return out, nil
	case "optional":
		out.ClientAuth = tls.VerifyClientCertIfGiven
	default:
		out.ClientAuth = tls.RequireAndVerifyClientCert
	}
	out.ClientCAs, err = c.readAuthorities()
	return out, err
}

func (c *credentials) readAuthorities() (*x509.CertPool, error) {
	var paths []string
	if path := c.cfg.Path(&c.cfg.TLSCAFile); path != "" {
		paths = append(paths, path)
	}
	if dir := c.cfg.Path(&c.cfg.TLSCADir); dir != "" {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			path := filepath.Join(dir, entry.Name())
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
				paths = append(paths, path)
			}
		}
	}
	pool, found := x509.NewCertPool(), false
	for _, path := range paths {
		text, err := config.ReadText(path)
		if err != nil {
			return nil, err
		}
		found = pool.AppendCertsFromPEM([]byte(text)) || found
	}
	if !found {
		return nil, errors.New("checking clients needs a PEM certificate in tls-ca-cert-file or tls-ca-cert-dir; or set tls-auth-clients no")
	}
	return pool, nil
}
