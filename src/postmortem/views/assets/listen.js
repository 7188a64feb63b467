// What a `Scripted` widget was last told. `changed` is called with each new word, until `stop`.
async function listen(model, changed) {
  const carrier = await model.widget_manager.get_model(model.get("carrier"));
  const told = () => JSON.parse(carrier.get("value")), relay = () => changed(told());
  carrier.on("change:value", relay);
  return { told, stop: () => carrier.off("change:value", relay) };
}
