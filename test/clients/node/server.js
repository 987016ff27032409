// The server under test, which ../external_test.go starts.
export const address = { host: '127.0.0.1', port: Number(process.env.TRELLIS_PORT) };

// Resolves once check() gives a true value. The test's time limit bounds the wait.
export async function eventually(check) {
  while (!(await check())) await new Promise((resolve) => setTimeout(resolve, 10));
}
