// Installs node-llama-cpp with its prebuilt CPU binary alone. A plain install would also fetch those for CUDA and Vulkan.
import { execSync } from 'node:child_process';

const VERSION = '3.22.3';
const system = { darwin: 'mac', win32: 'win' }[process.platform] ?? process.platform;
const platform = `${system}-${process.arch}`.replace('mac-arm64', 'mac-arm64-metal');
const packages = `node-llama-cpp@${VERSION} @node-llama-cpp/${platform}@${VERSION}`;

execSync(`npm install --prefix . --no-save --no-package-lock --ignore-scripts --omit=optional ${packages}`, {
  cwd: import.meta.dirname,
  stdio: 'inherit',
});
