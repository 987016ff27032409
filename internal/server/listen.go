package server

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"strconv"
	"strings"
	"syscall"

	"github.com/trellis-store/trellis/internal/config"
)

// Listen opens the sockets that the settings name: all of them, or none.
func Listen(cfg *config.Config, logger *slog.Logger) (listeners []net.Listener, err error) {
	defer func() {
		if err != nil {
			for _, l := range listeners {
				err = errors.Join(err, l.Close())
			}
			listeners = nil
		}
	}()
	if listeners, err = listenTCP(cfg.Bind.Get(), cfg.Port.Get()); err != nil {
		return listeners, err
	}
	if port := cfg.TLSPort.Get(); port != 0 {
		secure, err := tlsConfig(cfg, logger)
		if err != nil {
			return listeners, err
		}
		plain, err := listenTCP(cfg.Bind.Get(), port)
		for _, l := range plain {
			listeners = append(listeners, tls.NewListener(l, secure))
		}
		if err != nil {
			return listeners, err
		}
	}
	path, err := cfg.OutputPath(&cfg.UnixSocket)
	if err != nil {
		return listeners, err
	}
	if path != "" {
		l, err := listenUnix(path, cfg.UnixSocketPerm.String())
		if err != nil {
			return listeners, err
		}
		listeners = append(listeners, l)
	}
	if len(listeners) == 0 {
		return nil, errors.New("nothing to listen on: set port, tls-port or unixsocket")
	}
	return listeners, nil
}

func listenTCP(hosts []string, port int) (listeners []net.Listener, err error) {
	if port == 0 {
		return nil, nil
	}
	for _, host := range hosts {
		host, optional := strings.CutPrefix(host, "-")
		network := "tcp"
		switch host {
		case "*", "0.0.0.0":
			network, host = "tcp4", "0.0.0.0"
		case "::*", "::":
			network, host = "tcp6", "::"
		}
		l, err := net.Listen(network, net.JoinHostPort(host, strconv.Itoa(port)))
		if err == nil {
			listeners = append(listeners, l)
		} else if !optional || errors.Is(err, syscall.EADDRINUSE) {
			return listeners, err
		}
	}
	return listeners, nil
}

func listenUnix(path, octalMode string) (net.Listener, error) {
	// A socket that nobody answers on was left by a process that was killed.
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == fs.ModeSocket {
		if conn, err := net.Dial("unix", path); err == nil {
			return nil, errors.Join(fmt.Errorf("listen unix %s: another server is using it", path), conn.Close())
		}
		if err := os.Remove(path); err != nil {
			return nil, err
		}
	}
	mode, err := strconv.ParseUint(octalMode, 8, 9)
	if err != nil {
		return nil, err
	}
	l, err := net.Listen("unix", path)
	if err != nil || mode == 0 {
		return l, err
	}
	if err := os.Chmod(path, fs.FileMode(mode)); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}
