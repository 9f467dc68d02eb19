<?xml version="1.0"?>
<net name="Model45" version="11">
	<layers>
		<layer id="0" name="input_layer_4" type="Parameter" version="opset1">
			<data shape="?,256" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="input_layer_4">
					<dim>-1</dim>
					<dim>256</dim>
				</port>
			</output>
		</layer>
		<layer id="1" name="Constant_79109" type="Const" version="opset1">
			<data element_type="f32" shape="1, 256" offset="0" size="1024" />
			<output>
				<port id="0" precision="FP32">
					<dim>1</dim>
					<dim>256</dim>
				</port>
			</output>
		</layer>
		<layer id="2" name="functional_9_1/rescaling_3_1/mul" type="Multiply" version="opset1">
			<data auto_broadcast="numpy" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>256</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>1</dim>
					<dim>256</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="functional_9_1/rescaling_3_1/mul:0">
					<dim>-1</dim>
					<dim>256</dim>
				</port>
			</output>
		</layer>
		<layer id="3" name="Constant_79110" type="Const" version="opset1">
			<data element_type="f32" shape="1, 256" offset="1024" size="1024" />
			<output>
				<port id="0" precision="FP32">
					<dim>1</dim>
					<dim>256</dim>
				</port>
			</output>
		</layer>
		<layer id="4" name="functional_9_1/rescaling_3_1/add" type="Add" version="opset1">
			<data auto_broadcast="numpy" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>256</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>1</dim>
					<dim>256</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="functional_9_1/rescaling_3_1/add:0">
					<dim>-1</dim>
					<dim>256</dim>
				</port>
			</output>
		</layer>
		<layer id="5" name="functional_9_1/einsum_dense_6_1/Cast/ReadVariableOp/resource" type="Const" version="opset1">
			<data element_type="f32" shape="30, 256, 24" offset="2048" size="737280" />
			<output>
				<port id="0" precision="FP32" names="functional_9_1/einsum_dense_6_1/Cast/ReadVariableOp/resource:0">
					<dim>30</dim>
					<dim>256</dim>
					<dim>24</dim>
				</port>
			</output>
		</layer>
		<layer id="6" name="functional_9_1/einsum_dense_6_1/einsum/Einsum" type="Einsum" version="opset7">
			<data equation="ab,cbd->acd" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>256</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>30</dim>
					<dim>256</dim>
					<dim>24</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="functional_9_1/einsum_dense_6_1/einsum/Einsum:0">
					<dim>-1</dim>
					<dim>30</dim>
					<dim>24</dim>
				</port>
			</output>
		</layer>
		<layer id="7" name="Constant_79111" type="Const" version="opset1">
			<data element_type="f32" shape="1, 30, 24" offset="739328" size="2880" />
			<output>
				<port id="0" precision="FP32">
					<dim>1</dim>
					<dim>30</dim>
					<dim>24</dim>
				</port>
			</output>
		</layer>
		<layer id="8" name="functional_9_1/einsum_dense_6_1/Add" type="Add" version="opset1">
			<data auto_broadcast="numpy" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>30</dim>
					<dim>24</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>1</dim>
					<dim>30</dim>
					<dim>24</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="functional_9_1/einsum_dense_6_1/Add:0">
					<dim>-1</dim>
					<dim>30</dim>
					<dim>24</dim>
				</port>
			</output>
		</layer>
		<layer id="9" name="functional_9_1/einsum_dense_6_1/Relu" type="ReLU" version="opset1">
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>30</dim>
					<dim>24</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="FP32" names="functional_9_1/einsum_dense_6_1/Relu:0">
					<dim>-1</dim>
					<dim>30</dim>
					<dim>24</dim>
				</port>
			</output>
		</layer>
		<layer id="10" name="functional_9_1/einsum_dense_7_1/Cast/ReadVariableOp/resource" type="Const" version="opset1">
			<data element_type="f32" shape="30, 24, 3" offset="742208" size="8640" />
			<output>
				<port id="0" precision="FP32" names="functional_9_1/einsum_dense_7_1/Cast/ReadVariableOp/resource:0">
					<dim>30</dim>
					<dim>24</dim>
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="11" name="functional_9_1/einsum_dense_7_1/einsum/Einsum" type="Einsum" version="opset7">
			<data equation="abc,bcd->abd" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>30</dim>
					<dim>24</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>30</dim>
					<dim>24</dim>
					<dim>3</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="functional_9_1/einsum_dense_7_1/einsum/Einsum:0">
					<dim>-1</dim>
					<dim>30</dim>
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="12" name="Constant_79112" type="Const" version="opset1">
			<data element_type="f32" shape="1, 30, 3" offset="750848" size="360" />
			<output>
				<port id="0" precision="FP32">
					<dim>1</dim>
					<dim>30</dim>
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="13" name="functional_9_1/einsum_dense_7_1/Add" type="Add" version="opset1">
			<data auto_broadcast="numpy" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>30</dim>
					<dim>3</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>1</dim>
					<dim>30</dim>
					<dim>3</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="functional_9_1/einsum_dense_7_1/Add:0">
					<dim>-1</dim>
					<dim>30</dim>
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="14" name="functional_9_1/einsum_dense_7_1/Softmax" type="SoftMax" version="opset8">
			<data axis="-1" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>30</dim>
					<dim>3</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="FP32" names="Identity:0,functional_9_1/einsum_dense_7_1/Softmax:0,last_layer">
					<dim>-1</dim>
					<dim>30</dim>
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="15" name="Identity:0" type="Result" version="opset1" output_names="Identity:0,functional_9_1/einsum_dense_7_1/Softmax:0,last_layer">
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>30</dim>
					<dim>3</dim>
				</port>
			</input>
		</layer>
	</layers>
	<edges>
		<edge from-layer="0" from-port="0" to-layer="2" to-port="0" />
		<edge from-layer="1" from-port="0" to-layer="2" to-port="1" />
		<edge from-layer="2" from-port="2" to-layer="4" to-port="0" />
		<edge from-layer="3" from-port="0" to-layer="4" to-port="1" />
		<edge from-layer="4" from-port="2" to-layer="6" to-port="0" />
		<edge from-layer="5" from-port="0" to-layer="6" to-port="1" />
		<edge from-layer="6" from-port="2" to-layer="8" to-port="0" />
		<edge from-layer="7" from-port="0" to-layer="8" to-port="1" />
		<edge from-layer="8" from-port="2" to-layer="9" to-port="0" />
		<edge from-layer="9" from-port="1" to-layer="11" to-port="0" />
		<edge from-layer="10" from-port="0" to-layer="11" to-port="1" />
		<edge from-layer="11" from-port="2" to-layer="13" to-port="0" />
		<edge from-layer="12" from-port="0" to-layer="13" to-port="1" />
		<edge from-layer="13" from-port="2" to-layer="14" to-port="0" />
		<edge from-layer="14" from-port="1" to-layer="15" to-port="0" />
	</edges>
	<rt_info>
		<info name="OpenVINO Runtime" value="2026.5.1-23908-ab249a03430-releases/2026/5.1" />
	</rt_info>
</net>
