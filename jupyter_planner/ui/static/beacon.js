/**
 * An invisible widget that sets the checklist up in a page that was loaded while the kernel is
 * blocked. `ui/beacon.py` is the other side. It needs JupyterLab's or Notebook 7's widget manager.
 */
export default {
  initialize({ model }) {
    deliver(model.widget_manager, model.get("facts")).catch(console.warn);
  },
};

async function deliver(manager, { checklist: id, packed }) {
  if (!manager?.has_model || !manager._create_comm) return;
  const existing = manager.has_model(id) && (await manager.get_model(id));
  if (existing && !existing.get("snapshot")) return; // This page got it from the kernel.
  const { state, snapshot } = await unpack(packed);
  if (manager.has_model(id)) {
    (await manager.get_model(id)).set_state({ snapshot });
    return;
  }
  // With no data, this joins the kernel's comm and does not open another.
  const comm = await manager._create_comm(manager.comm_target_name, id);
  const options = {
    model_id: id,
    model_name: state._model_name,
    model_module: state._model_module,
    model_module_version: state._model_module_version,
    comm,
  };
  await manager.new_model(options, { ...state, snapshot });
}

/** @param {string} packed JSON, gzipped and then in base 64. */
function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}
