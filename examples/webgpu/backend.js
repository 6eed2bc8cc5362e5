// Runs matmul.wgsl as a backend for checkBackend.

const WORKGROUP_SIZE = 64;
const TWO_DEFAULT_ZERO_POINTS = 0x88;

const isSupported = (w, { activations }) =>
  activations === 'f32' &&
  w.bits === 4 &&
  w.scales instanceof Float32Array &&
  !(w.zeroPoints instanceof Float32Array || w.offsets || w.groupIndex);

function upload(device, array, usage = GPUBufferUsage.STORAGE) {
  const buffer = device.createBuffer({ size: 4 * Math.ceil(array.byteLength / 4), usage, mappedAtCreation: true });
  new array.constructor(buffer.getMappedRange()).set(array);
  buffer.unmap();
  return buffer;
}

export async function wgslBackend(device, code) {
  const compute = { module: device.createShaderModule({ code }) };
  const pipeline = await device.createComputePipelineAsync({ layout: 'auto', compute });
  return {
    async matmul(x, w, options) {
      if (!isSupported(w, options)) return null;
      const m = x.length / w.cols;
      const y = upload(device, new Float32Array(m * w.rows), GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC);
      const buffers = [
        upload(device, Uint32Array.of(m, w.rows, w.cols, w.blockSize), GPUBufferUsage.UNIFORM),
        upload(device, x),
        upload(device, w.data),
        upload(device, w.scales),
        upload(device, w.zeroPoints ?? new Uint8Array(w.scales.length).fill(TWO_DEFAULT_ZERO_POINTS)),
        upload(device, options.bias ?? new Float32Array(w.rows)),
        y,
      ];
      const entries = buffers.map((buffer, binding) => ({ binding, resource: { buffer } }));
      const readBack = device.createBuffer({ size: y.size, usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST });

      const encoder = device.createCommandEncoder();
      const pass = encoder.beginComputePass();
      pass.setPipeline(pipeline);
      pass.setBindGroup(0, device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries }));
      pass.dispatchWorkgroups(Math.ceil(w.rows / WORKGROUP_SIZE), m);
      pass.end();
      encoder.copyBufferToBuffer(y, 0, readBack, 0, y.size);
      device.queue.submit([encoder.finish()]);

      await readBack.mapAsync(GPUMapMode.READ);
      const result = new Float32Array(readBack.getMappedRange()).slice();
      for (const buffer of [...buffers, readBack]) buffer.destroy();
      return result;
    },
  };
}
