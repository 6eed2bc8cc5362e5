// Builds llama.cpp's benchmarks for this CPU, from the source that test/support/models-setup.sh fetched. It needs CMake and a
// C++ compiler. Packaged builds are made for any CPU, and are slower.
import { execFileSync } from 'node:child_process';
import { availableParallelism } from 'node:os';
import { llamaCppSource } from '../../test/support/models-real.js';

const UNUSED = ['OPENSSL', 'BUILD_TESTS', 'BUILD_EXAMPLES', 'BUILD_SERVER', 'BUILD_APP', 'BUILD_UI'];

const cmake = (...args) => execFileSync('cmake', args, { cwd: llamaCppSource(), stdio: 'inherit' });
cmake('-B', 'build', '-DCMAKE_BUILD_TYPE=Release', '-DGGML_NATIVE=ON', ...UNUSED.map((part) => `-DLLAMA_${part}=OFF`));
cmake('--build', 'build', '--parallel', `${availableParallelism()}`, '--target', 'llama-bench', 'llama-batched-bench');
